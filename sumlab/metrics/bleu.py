"""sacreBLEU's corpus BLEU, and BLEU-1 to 4: one order's precision times the brevity penalty."""

lazy import numpy as np
lazy import sacrebleu

from sumlab.metrics.interface import Column, MetricInputs, MetricResult, Statistics
from sumlab.metrics.tokenization import separate_unspaced_characters

_COLUMNS = {
    "bleu": Column("BLEU", is_example_mean=False),
    **{f"bleu{order}": Column(f"BLEU-{order}", is_example_mean=False) for order in range(1, 5)},
}


class Bleu:
    columns = _COLUMNS
    requires_sources = False

    def compute_scores(self, inputs: MetricInputs) -> MetricResult:
        scorer = sacrebleu.BLEU(effective_order=True)
        scores = [
            scorer.sentence_score(separate_unspaced_characters(text), list(map(separate_unspaced_characters, group)))
            for text, group in zip(inputs.predictions, inputs.references, strict=True)
        ]
        rows = np.array([[*bleu.counts, *bleu.totals, bleu.sys_len, bleu.ref_len] for bleu in scores], dtype=float)
        examples = dict(zip(_COLUMNS, _compute_corpus_scores(rows).T.tolist(), strict=True))
        # Corpus BLEU is 0 for one summary of fewer than 4 words; sentence BLEU omits the orders with no n-grams.
        examples["bleu"] = [bleu.score for bleu in scores]
        signature = f"bleu:sacrebleu-{sacrebleu.__version__}|tok:13a|case:mixed|smooth:exp|orders:individual"
        return MetricResult(signature, examples, Statistics(rows, _compute_corpus_scores))


def _compute_corpus_scores(sums: np.ndarray) -> np.ndarray:
    """Map summed statistics, [..., 10], to the scores in `_COLUMNS`, [..., 5]."""
    hits, totals, length, reference_length = np.split(sums, [4, 8, 9], axis=-1)
    brevity_penalty = np.exp(np.minimum(0, 1 - reference_length / np.maximum(length, 1)))
    # Exponential smoothing: the k-th order with no hits counts 1 / 2^k hits.
    smoothed_hits = np.where(hits > 0, hits, 0.5 ** np.cumsum(hits == 0, axis=-1))
    is_scored = (totals > 0) & hits.any(axis=-1, keepdims=True)
    totals = np.maximum(totals, 1)
    geometric_mean = np.prod(is_scored * smoothed_hits / totals, axis=-1, keepdims=True) ** 0.25
    return 100 * brevity_penalty * np.concatenate([geometric_mean, hits / totals], axis=-1)
