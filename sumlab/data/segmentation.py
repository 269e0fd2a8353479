"""Word segmentation: regular expressions for scripts that use spaces, and ICU's dictionaries for the others."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Literal

lazy import regex
lazy from icu4py.breakers import WordBreaker

# "latin" applies the rules for Latin script to all text. Models stored in format 1 were trained with it.
Segmentation = Literal["latin", "unicode"]

# Character classes in the syntax of the `regex` package.
CJK_LETTER = r"[\p{Han}\p{Hiragana}\p{Word_Break=Katakana}]"
_SOUTHEAST_ASIAN_LETTER = r"\p{Line_Break=Complex_Context}"  # Thai, Lao, Khmer, Myanmar
_UNSPACED_LETTER = f"[{CJK_LETTER}{_SOUTHEAST_ASIAN_LETTER}]"
_MARK = r"[\p{Word_Break=Extend}\p{Word_Break=ZWJ}]"
_SPACED_LETTER = rf"[[\p{{L}}\p{{N}}_]--{_UNSPACED_LETTER}]"
_CJK_CHARACTER = rf"[{CJK_LETTER}\u3000-\u303f\u30fb\uff01-\uff9f]"

_UNSPACED_RUN = f"(?P<unspaced>{_UNSPACED_LETTER}[{_UNSPACED_LETTER}{_MARK}]*)"
_SPACED_WORD = f"{_SPACED_LETTER}[{_SPACED_LETTER}{_MARK}]*"
_PHRASE_SPACE = f"(?<={_SOUTHEAST_ASIAN_LETTER}) (?= *{_SOUTHEAST_ASIAN_LETTER})"
_UNICODE_WORD = f"{_UNSPACED_RUN}|{_SPACED_WORD}"
_UNICODE_TOKEN = rf"{_UNSPACED_RUN}|{_SPACED_WORD}(?:['\u2019.,/:-]{_SPACED_WORD})*|{_PHRASE_SPACE}|\S"

_LATIN_WORD = re.compile(r"\w+")
_LATIN_TOKEN = re.compile(r"[\w\u0300-\u036f]+(?:['\u2019.,/:-]\w+)*|\S")
_PUNCTUATION_SPACE = re.compile(r" (?=[.,;:!?%)\]])|(?<=[($#\[]) ")
# Everything after Cyrillic, except Latin and Greek extensions, symbols, private use, variation selectors and emoji.
_COMPLEX_SCRIPT = re.compile(
    r"[\u0530-\u1cff\u2e80-\ud7ff\uf900-\ufaff\ufb13-\ufdff\ufe70-\ufefc\uff01-\uffdc"
    r"\U00010000-\U0001cbff\U0001e000-\U0001efff\U00020000-\U0003ffff]"
)


def split_words(text: str, segmentation: Segmentation = "unicode") -> list[str]:
    """Return the words of `text`, without punctuation."""
    if not requires_unicode_rules(text, segmentation):
        return _LATIN_WORD.findall(text)
    return [text[start:end] for start, end in _iterate_unicode_spans(_UNICODE_WORD, text)]


def split_tokens(text: str, segmentation: Segmentation = "unicode") -> list[str]:
    """Return the words and punctuation marks of `text`. "U.S", "don't" and "3.5" are single tokens.

    A space between Thai, Lao, Khmer or Myanmar letters is punctuation, so it is a token too.
    """
    if not requires_unicode_rules(text, segmentation):
        return _LATIN_TOKEN.findall(text)
    return [text[start:end] for start, end in iterate_token_spans(text, segmentation)]


def iterate_token_spans(text: str, segmentation: Segmentation = "unicode") -> Iterator[tuple[int, int]]:
    """Yield the character span of each token of `split_tokens`."""
    if not requires_unicode_rules(text, segmentation):
        return map(re.Match.span, _LATIN_TOKEN.finditer(text))
    return _iterate_unicode_spans(_UNICODE_TOKEN, text)


def join_tokens(tokens: Sequence[str], segmentation: Segmentation = "unicode") -> str:
    """Detokenize the output of `split_tokens`, with spaces only where the script has them."""
    text = " ".join(tokens)
    if requires_unicode_rules(text, segmentation):
        # A Chinese name in an English sentence keeps its spaces; an English name in a Chinese sentence has none.
        cjk_count, spaced_count = (
            sum(bool(compile_unicode_pattern(pattern).match(token)) for token in tokens)
            for pattern in (_CJK_CHARACTER, rf"[{_SPACED_LETTER}--\p{{N}}]")
        )
        is_cjk_text = cjk_count >= spaced_count
        text = tokens[0] + "".join(_get_separator(left, right, is_cjk_text) + right for left, right in pairwise(tokens))
    return _PUNCTUATION_SPACE.sub("", text)


def requires_unicode_rules(text: str, segmentation: Segmentation) -> bool:
    """Return False for Latin, Greek and Cyrillic text, which therefore imports neither `regex` nor ICU."""
    return segmentation == "unicode" and not text.isascii() and bool(_COMPLEX_SCRIPT.search(text))


@cache
def compile_unicode_pattern(pattern: str) -> regex.Pattern[str]:
    """Compile `pattern` with support for Unicode properties and set operations."""
    return regex.compile(pattern, regex.VERSION1)


def _iterate_unicode_spans(pattern: str, text: str) -> Iterator[tuple[int, int]]:
    for match in compile_unicode_pattern(pattern).finditer(text):
        start = match.start()
        # `WordBreaker.segments` counts UTF-16 code units, so offsets are computed from the word lengths.
        for word in WordBreaker(match[0], "") if match["unspaced"] else [match[0]]:
            yield start, start + len(word)
            start += len(word)


def _get_separator(left: str, right: str, is_cjk_text: bool) -> str:
    cjk_pair = f"{_CJK_CHARACTER}.|.{_CJK_CHARACTER}" if is_cjk_text else f"{_CJK_CHARACTER}{{2}}"
    unspaced_pair = rf"{cjk_pair}|[ {_SOUTHEAST_ASIAN_LETTER}]{{2}}|.\p{{Terminal_Punctuation}}"
    return "" if compile_unicode_pattern(unspaced_pair).match(left[-1] + right[0]) else " "
