"""ROUGE from Google's rouge-score package, for comparison with results that use it."""

from importlib.metadata import version
from itertools import chain

lazy from rouge_score.rouge_scorer import RougeScorer

from sumlab.base.errors import UserError
from sumlab.metrics.interface import MetricInputs, MetricResult, transpose_rows
from sumlab.metrics.rouge import ROUGE_COLUMNS, ROUGE_TYPES
from sumlab.metrics.tokenization import split_summary, tokenize_words

# rouge-score fills a words^2 table in Python.
MAX_WORDS = 5_000


class GoogleRouge:
    columns = ROUGE_COLUMNS
    requires_sources = False

    def compute_scores(self, inputs: MetricInputs) -> MetricResult:
        is_ascii = [word.isascii() for group in inputs.references for text in group for word in tokenize_words(text)]
        if sum(is_ascii) < len(is_ascii) / 2:
            raise UserError("rouge-score drops non-ASCII letters, which most reference words contain; use rouge")
        texts = chain(inputs.predictions, *inputs.references)
        if (word_count := max(len(tokenize_words(text, ascii_only=True)) for text in texts)) > MAX_WORDS:
            raise UserError(
                f"a summary has {word_count:,} words; the limit for rouge-score is {MAX_WORDS:,}; use rouge"
            )
        scorer = RougeScorer(ROUGE_TYPES, use_stemmer=True)
        rows = []
        for prediction, references in zip(inputs.predictions, inputs.references, strict=True):
            scores = scorer.score_multi(list(map(_insert_line_breaks, references)), _insert_line_breaks(prediction))
            rows.append({name: 100.0 * scores[name].fmeasure for name in ROUGE_TYPES})
        return MetricResult(f"rouge:rouge-score-{version('rouge-score')}|stem:yes|refs:best", transpose_rows(rows))


def _insert_line_breaks(text: str) -> str:
    return "\n".join(split_summary(text))
