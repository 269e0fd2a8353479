"""Extractive fragment coverage and density (Grusky et al. 2018)."""

from collections.abc import Sequence
from itertools import pairwise

from sumlab.metrics.interface import Column, MetricInputs, MetricResult, parse_examples, transpose_rows
from sumlab.metrics.tokenization import tokenize_words

_COLUMNS = {"coverage": Column("Coverage (%)"), "density": Column("Density")}


class Extractiveness:
    """Per summary word: coverage sums the fragments' lengths, and density their squares. An empty summary gets 0."""

    columns = _COLUMNS
    requires_sources = True
    requires_references = False

    def compute_scores(self, inputs: MetricInputs) -> MetricResult:
        rows = []
        for words, source in parse_examples(inputs, tokenize_words, _IndexedSource):
            lengths, word_count = source.find_fragment_lengths(words), max(len(words), 1)
            rows.append(
                {
                    "coverage": 100 * sum(lengths) / word_count,
                    "density": sum(length**2 for length in lengths) / word_count,
                }
            )
        return MetricResult("extractiveness:greedy-fragments|tok:ptb-unicode|stem:no", transpose_rows(rows))


class _IndexedSource:
    def __init__(self, text: str) -> None:
        self.words = tokenize_words(text)
        self.vocabulary = set(self.words)
        self.bigram_starts: dict[tuple[str, ...], list[int]] = {}
        for start, bigram in enumerate(pairwise(self.words)):
            self.bigram_starts.setdefault(bigram, []).append(start)

    def find_fragment_lengths(self, summary: Sequence[str]) -> list[int]:
        """Match greedily from left to right. As in the paper, the source scan resumes after the end of each match."""
        lengths, index = [], 0
        while index < len(summary):
            longest, scan_start = int(summary[index] in self.vocabulary), 0
            for start in self.bigram_starts.get(tuple(summary[index : index + 2]), ()):
                if start >= scan_start:
                    length, max_length = 2, min(len(summary) - index, len(self.words) - start)
                    while length < max_length and summary[index + length] == self.words[start + length]:
                        length += 1
                    longest, scan_start = max(longest, length), start + length
            if longest:
                lengths.append(longest)
            index += longest or 1
        return lengths
