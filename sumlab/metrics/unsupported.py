"""The percentage of a summary's distinct numbers and names that are absent from its source, found by rules."""

import math
import re
import unicodedata
from collections.abc import Set
from decimal import Decimal

import regex

from sumlab.data.sentences import split_sentences
from sumlab.metrics.interface import Column, MetricInputs, MetricResult, parse_examples, transpose_rows

_COLUMNS = {
    "unsupported": Column("Unsupported (%)", higher_is_better=False),
    "unsupported_numbers": Column("Unsupported numbers (%)", higher_is_better=False),
    "unsupported_names": Column("Unsupported names (%)", higher_is_better=False),
}

_UNITS = """zero one two three four five six seven eight nine ten
    eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBER_WORDS = {word: value for value, word in enumerate(_UNITS.split())} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), 2)
}
_SPELLED_NUMBER = re.compile(
    rf"\b(?:({'|'.join(_TENS.split())})[- ]({'|'.join(_UNITS.split()[1:10])})|({'|'.join(_NUMBER_WORDS)}))\b"
)
_NUMERAL = re.compile(r"\d+(?:,\d{3}(?!\d))*(?:\.\d+)?")

# Matches a dotted acronym such as "U.S.", or a run of letters from scripts that have case.
_WORD = regex.compile(r"(?:\p{LC}\.){2,}|\p{LC}[\p{LC}\p{M}]*")
# The capital of a sentence's first word is no evidence of a name. These words and suffixes mark it as a common word.
_COMMON_WORDS = """
    a about after against all also although am an and another any are around at be because before best both but by can
    children could despite did do dr during each earlier even every few find first for former from had he her here how
    however i if in information instead is it last later let like looking many me meanwhile men more most mr much my
    need neither new next no none nobody not now of on once one other our over people per please police prof several she
    should since so some someone such than that the their then there these they those though through throughout to today
    tomorrow under until up we were what when where whether which while who why will with women would yesterday yet you
    your
"""
_COMMON_SUFFIXES = ("s", "ed", "ing", "ly", "tion", "ment", "ive", "ful")
_NON_NAMES = {*_COMMON_WORDS.split(), *_NUMBER_WORDS}


class Unsupported:
    """`unsupported` pools numbers and names, and is 0 without any. The other two columns are NaN without any."""

    columns = _COLUMNS
    requires_sources = True
    requires_references = False

    def compute_scores(self, inputs: MetricInputs) -> MetricResult:
        rows = []
        for summary, source in parse_examples(inputs, _Mentions, _Mentions):
            # "one" is usually a pronoun, so it can support a 1 but is not counted in a summary.
            numbers = summary.numerals | summary.spelled_numbers - {1}
            names = summary.names | summary.possible_names - source.lowercase_words
            supported = source.numerals | source.spelled_numbers | source.words
            rows.append(
                {
                    "unsupported": _compute_absent_percentage(numbers | names, supported) if numbers or names else 0.0,
                    "unsupported_numbers": _compute_absent_percentage(numbers, supported),
                    "unsupported_names": _compute_absent_percentage(names, supported),
                }
            )
        return MetricResult("unsupported:distinct|numbers:by-value|names:capitalized-words", transpose_rows(rows))


class _Mentions:
    """A text's numbers by value, and its case-folded words."""

    def __init__(self, text: str) -> None:
        text = unicodedata.normalize("NFC", text)
        self.numerals = {Decimal(numeral.replace(",", "")) for numeral in _NUMERAL.findall(text)}
        self.spelled_numbers = {
            sum(_NUMBER_WORDS[word] for word in words if word) for words in _SPELLED_NUMBER.findall(text.lower())
        }
        self.words, self.lowercase_words, self.names, self.possible_names = (set[str]() for _ in range(4))
        for sentence in split_sentences(text):
            for index, word in enumerate(_WORD.findall(sentence)):
                key = word.replace(".", "").casefold()
                self.words.add(key)
                if word.islower():
                    self.lowercase_words.add(key)
                elif len(key) == 1 or (word.istitle() and key in _NON_NAMES):
                    continue
                elif index or not word.istitle() or "." in word:
                    self.names.add(key)
                elif not key.endswith(_COMMON_SUFFIXES):
                    self.possible_names.add(key)


def _compute_absent_percentage(mentions: Set[object], supported: Set[object]) -> float:
    return 100 * sum(mention not in supported for mention in mentions) / len(mentions) if mentions else math.nan
