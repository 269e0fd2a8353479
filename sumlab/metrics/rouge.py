"""ROUGE from raw text, equal to Perl ROUGE-1.5.5 (`-n 2 -m`) on the lower-cased, PTB-tokenized text."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import chain, pairwise

from sumlab.base.errors import UserError
from sumlab.metrics.interface import TEXT_CACHE_SIZE, Column, MetricInputs, MetricResult, transpose_rows
from sumlab.metrics.lcs import IndexedSentences
from sumlab.metrics.stemming import stem_word
from sumlab.metrics.tokenization import count_words, is_english_pair, split_summary, tokenize_words

# The LCS table takes words^2 bits.
MAX_WORDS = 20_000
ROUGE_TYPES = ("rouge1", "rouge2", "rougeL", "rougeLsum")
ROUGE_COLUMNS = {
    "rouge_mean": Column("Mean ROUGE", mean_of=("rouge1", "rouge2", "rougeLsum")),
    "rouge1": Column("R-1"),
    "rouge2": Column("R-2"),
    "rougeLsum": Column("R-L"),  # Papers report the summary-level score as ROUGE-L.
    "rougeL": Column("R-L, unsplit"),
}


class Rouge:
    columns = ROUGE_COLUMNS
    requires_sources = False

    def compute_scores(self, inputs: MetricInputs) -> MetricResult:
        scorer = _ExampleScorer([name for name in ROUGE_TYPES if name in inputs.column_names])
        rows = list(map(scorer.score_example, inputs.predictions, inputs.references, strict=True))
        return MetricResult("rouge:perl-1.5.5|tok:ptb-unicode|stem:yes|refs:best", transpose_rows(rows))


def rouge(prediction: str, references: Sequence[str]) -> dict[str, float]:
    """Return F1 on 0-100 for each of `ROUGE_TYPES`, maximized per type over `references`."""
    if isinstance(references, str) or not references:
        raise UserError("references must be a list of one or more strings")
    return _ExampleScorer(ROUGE_TYPES).score_example(prediction, references)


class _ExampleScorer:
    """Computes `rouge_types`, and caches the tokenization of recent texts."""

    def __init__(self, rouge_types: Sequence[str]) -> None:
        self.rouge_types = rouge_types
        self.count_words = lru_cache(TEXT_CACHE_SIZE)(count_words)
        self.tokenize_summary = lru_cache(TEXT_CACHE_SIZE)(_TokenizedSummary)

    def score_example(self, prediction: str, references: Sequence[str]) -> dict[str, float]:
        scores = dict.fromkeys(self.rouge_types, 0.0)
        for reference in references:
            first, second = self._tokenize_pair(prediction, reference)
            token_count = len(first.tokens) + len(second.tokens)
            hit_counts = _count_hits(self.rouge_types, first, second)
            for name in self.rouge_types:
                if hit_count := hit_counts[name]:
                    ngram_count = token_count - 2 if name == "rouge2" else token_count
                    scores[name] = max(scores[name], 200 * hit_count / ngram_count)
        return scores

    def _tokenize_pair(self, *texts: str) -> list[_TokenizedSummary]:
        """An English pair drops non-ASCII letters, as Perl does. Both texts use one rule, so equal words match."""
        ascii_only = all(map(str.isascii, texts)) or is_english_pair(*map(self.count_words, texts))
        return [self.tokenize_summary(text, ascii_only or text.isascii()) for text in texts]


class _TokenizedSummary:
    """A text's stemmed tokens, and the structures that are reused across the pairs that contain it."""

    def __init__(self, text: str, ascii_only: bool) -> None:
        self.sentences = [
            list(map(stem_word, tokenize_words(sentence, ascii_only))) for sentence in split_summary(text)
        ]
        self.tokens = list(chain.from_iterable(self.sentences))
        if len(self.tokens) > MAX_WORDS:
            raise UserError(f"a summary has {len(self.tokens):,} words; the limit for ROUGE is {MAX_WORDS:,}")

    @cached_property
    def indexed_tokens(self) -> IndexedSentences:
        return IndexedSentences([self.tokens])

    @cached_property
    def indexed_sentences(self) -> IndexedSentences:
        return IndexedSentences(self.sentences)


def _count_hits(
    rouge_types: Sequence[str], prediction: _TokenizedSummary, reference: _TokenizedSummary
) -> dict[str, int]:
    """For two single sentences, ROUGE-Lsum equals ROUGE-L."""
    hit_counts = {}
    if "rouge1" in rouge_types:
        hit_counts["rouge1"] = _count_overlap(prediction.tokens, reference.tokens)
    if "rouge2" in rouge_types:
        hit_counts["rouge2"] = _count_overlap(pairwise(prediction.tokens), pairwise(reference.tokens))
    needs_union = "rougeLsum" in rouge_types and not len(prediction.sentences) == len(reference.sentences) == 1
    if "rougeL" in rouge_types or ("rougeLsum" in rouge_types and not needs_union):
        hit_counts["rougeL"] = hit_counts["rougeLsum"] = reference.indexed_tokens.compute_lcs_length(prediction.tokens)
    if needs_union:
        union = reference.indexed_sentences.compute_lcs_union(prediction.sentences)
        hit_counts["rougeLsum"] = _count_overlap(prediction.tokens, union)
    return hit_counts


def _count_overlap[Item](first: Iterable[Item], second: Iterable[Item]) -> int:
    """Return the size of the multiset intersection."""
    unmatched_counts, hit_count = Counter(first), 0
    for item in filter(unmatched_counts.get, second):
        unmatched_counts[item] -= 1
        hit_count += 1
    return hit_count
