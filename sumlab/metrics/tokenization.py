"""Sentence markers and word tokenization for the lexical metrics."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from sumlab.data.sentences import split_sentences

_SENTENCE_MARKER = re.compile(
    r"""
    <n>                                 # PEGASUS
    | <q> | \[unused[012]\]             # PreSumm
    | </?t>                             # OpenNMT, Bottom-Up
    | </?s>                             # pointer-generator, arXiv and PubMed
    | \[(?:x_)?sep\] | <(?:s_)?sep>     # UniLM, ProphetNet
    | \#\#sent\#\#                      # NeuSum
    """,
    re.VERBOSE | re.IGNORECASE,
)

# The Penn Treebank (PTB) tokenizer's rules that affect runs of letters and digits.
_BRACKETS = {"(": " lrb ", ")": " rrb ", "[": " lsb ", "]": " rsb ", "{": " lcb ", "}": " rcb "}
_NEGATION = re.compile(r"n['\u2019]t\b")
_FUSED_WORD = re.compile(r"(can(?=not\b)|gon(?=na\b)|wan(?=na\b)|got(?=ta\b)|gim(?=me\b)|lem(?=me\b))(?<!\w{4})")
_DECIMAL_BEFORE_UNIT = re.compile(r"(\.(?<=\d\.)\d+)(?=[a-z])")

_ASCII_WORD = re.compile(r"[a-z0-9]+")
# Scripts that are written without spaces. Each character, with its combining marks, is one token.
_UNSPACED = r"[[\p{Thai}\p{Lao}\p{Myanmar}\p{Khmer}\p{Hiragana}\p{Katakana}\p{Han}\u30fc]&&[\p{L}\p{N}]]"
_UNSPACED_TOKEN = regex.compile(rf"(?V1){_UNSPACED}\p{{M}}*")
_LATIN = r"[\p{Latin}0-9]"
_OTHER = rf"[[\p{{L}}\p{{Nd}}]--{_LATIN}--{_UNSPACED}]"
_UNICODE_WORD = regex.compile(rf"(?V1){_LATIN}[{_LATIN}\p{{M}}]*|{_UNSPACED}\p{{M}}*|{_OTHER}[{_OTHER}\p{{M}}]*")
# Soft hyphen, zero-width joiners and variation selectors, and the dot that lower-casing U+0130 adds to "i".
_IGNORED_CHARACTER = re.compile(r"[\u00ad\u200c\u200d\u2060\ufe00-\ufe0f]|(?<=i)\u0307")

# Function words that are frequent in English and rare in most other Latin-script languages.
_ENGLISH_WORDS = {
    "the", "and", "of", "with", "that", "this", "from", "has", "have", "been", "were", "his", "she", "they", "their",
    "who", "which", "after", "would",
}  # fmt: skip
_MAX_STRAY_FRACTION = 0.1


class WordCounts(NamedTuple):
    total: int
    non_ascii: int
    english: int


def restore_line_breaks(text: str) -> str:
    """Replace the sentence markers of summarization tools with line breaks."""
    if "<" not in text and "[" not in text and "##" not in text:  # Much faster than the regex.
        return text
    segments = _SENTENCE_MARKER.split(text)
    return text if len(segments) == 1 else "\n".join(filter(None, map(str.strip, segments)))


def split_summary(text: str) -> list[str]:
    """Split a one-line text into sentences. A multi-line text has one sentence per line, as in Perl ROUGE."""
    lines = restore_line_breaks(text).strip().splitlines()
    return split_sentences(lines[0]) if len(lines) == 1 else lines


def tokenize_words(text: str, ascii_only: bool = False) -> list[str]:
    """Return lower-cased runs of letters and digits, which are equal for raw and PTB-tokenized text.

    With `ascii_only`, every other character is a separator, as in Perl ROUGE.
    """
    text = unicodedata.normalize("NFC", text).lower()
    for bracket, name in _BRACKETS.items():
        text = text.replace(bracket, name)
    text = _NEGATION.sub(" n't", text)
    text = _FUSED_WORD.sub(r"\1 ", text)
    text = _DECIMAL_BEFORE_UNIT.sub(r"\1 ", text)
    if ascii_only or text.isascii():
        return _ASCII_WORD.findall(text)
    return _UNICODE_WORD.findall(_IGNORED_CHARACTER.sub("", text))


def count_words(text: str) -> WordCounts:
    words = tokenize_words(restore_line_breaks(text))
    return WordCounts(
        len(words), sum(not word.isascii() for word in words), sum(word in _ENGLISH_WORDS for word in words)
    )


def is_english_pair(first: WordCounts, second: WordCounts) -> bool:
    """Return whether two texts' non-ASCII words are under 10% of all words and fewer than English function words."""
    total, non_ascii, english = map(sum, zip(first, second, strict=True))
    return non_ascii < min(_MAX_STRAY_FRACTION * total, english)


def separate_unspaced_characters(text: str) -> str:
    """Put spaces around each character of a script without spaces, if those exceed 10% of the letters."""
    if text.isascii():
        return text
    separated, character_count = _UNSPACED_TOKEN.subn(r" \g<0> ", text)
    return separated if character_count > _MAX_STRAY_FRACTION * sum(map(str.isalpha, text)) else text


def iterate_ngrams(tokens: Sequence[str], order: int) -> Iterator[tuple[str, ...]]:
    return zip(*(tokens[offset:] for offset in range(order)), strict=False)
