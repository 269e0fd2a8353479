"""Sentence-level entailment of a summary by its source, as in zero-shot SummaC (Laban et al. 2022)."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import batched, product
from statistics import fmean

lazy import torch
lazy import transformers

from sumlab.base.errors import UserError
from sumlab.data.sentences import split_sentences
from sumlab.metrics.interface import Column, MetricInputs, MetricResult
lazy from sumlab.metrics.encoder import Encoder
lazy from sumlab.runtime.progress import create_progress_bar

_COLUMNS = {"entailment": Column("Entailment", digits=3, is_neural=True)}
_PAIRS_PER_CHUNK = 1024
# A hypothesis is truncated only if it leaves fewer positions than this for the premise and the special tokens.
_MIN_PREMISE_POSITIONS = 16


class Entailment:
    """The mean over summary sentences of the maximum over source sentences of P(entailment), on 0 to 1.

    With `subtract_contradiction`, the maximum of P(contradiction) is subtracted, and the range is -1 to 1.
    An empty summary or source gets the minimum. The model loads on first use.
    """

    columns = _COLUMNS
    requires_sources = True
    requires_references = False

    def __init__(self, model: str = "facebook/bart-large-mnli", subtract_contradiction: bool = False) -> None:
        self.model_name, self.subtract_contradiction = str(model), subtract_contradiction
        contradiction = "subtracted" if subtract_contradiction else "ignored"
        self.signature = f"entailment:{model}|unit:sentence|source:max|summary:mean|contradiction:{contradiction}"

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(transformers.AutoModelForSequenceClassification, self.model_name, "an NLI classifier")

    def compute_scores(self, inputs: MetricInputs) -> MetricResult:
        sentences = {summary: _split_statements(summary) for summary in dict.fromkeys(inputs.predictions)}
        hypotheses: dict[str, dict[str, None]] = {}
        for summary, source in zip(inputs.predictions, inputs.sources, strict=True):
            hypotheses.setdefault(source, {}).update(dict.fromkeys(sentences[summary]))

        maxima: dict[tuple[str, str], list[float]] = {}
        for chunk in batched(_iterate_pairs(hypotheses), _PAIRS_PER_CHUNK, strict=False):
            rows = self.classify_pairs([(premise, hypothesis) for _, premise, hypothesis in chunk])
            for (source, _, hypothesis), row in zip(chunk, rows, strict=True):
                maxima[source, hypothesis] = list(map(max, row, maxima.get((source, hypothesis), row), strict=True))
        support = {key: row[0] - sum(row[1:]) for key, row in maxima.items()}
        minimum = -1.0 if self.subtract_contradiction else 0.0
        scores = [
            fmean([support.get((source, sentence), minimum) for sentence in sentences[summary]] or [minimum])
            for summary, source in zip(inputs.predictions, inputs.sources, strict=True)
        ]
        return MetricResult(self.signature, {"entailment": scores})

    def classify_pairs(self, pairs: Sequence[tuple[str, str]]) -> list[list[float]]:
        """Return P(entailment) of each (premise, hypothesis), followed by P(contradiction) if that is subtracted."""
        labels = ["entailment", "contradiction"] if self.subtract_contradiction else ["entailment"]
        label_indices = list(map(self._find_label_index, labels))
        with self.encoder.use_float32_inference():
            logits = torch.stack(self.encoder.compute_outputs([self._tokenize_pair(*pair) for pair in pairs], "logits"))
        return logits.softmax(dim=-1)[:, label_indices].tolist()

    def _find_label_index(self, label: str) -> int:
        indices = {name.lower(): int(index) for index, name in self.encoder.model.config.id2label.items()}
        if label not in indices:
            raise UserError(
                f"id2label in the config of {self.model_name!r} must include {label!r}, got {list(indices)}"
            )
        return indices[label]

    def _tokenize_pair(self, premise: str, hypothesis: str) -> Mapping[str, list[int]]:
        tokenizer, max_length = self.encoder.tokenizer, self.encoder.max_length
        hypothesis_length = len(
            tokenizer.encode(hypothesis, split_special_tokens=True, truncation=True, max_length=max_length)
        )
        truncation = "only_first" if hypothesis_length <= max_length - _MIN_PREMISE_POSITIONS else "longest_first"
        return tokenizer(premise, hypothesis, split_special_tokens=True, truncation=truncation, max_length=max_length)


def _split_statements(text: str) -> list[str]:
    return [sentence for sentence in split_sentences(text) if any(map(str.isalnum, sentence))]


def _iterate_pairs(hypotheses: Mapping[str, Mapping[str, None]]) -> Iterator[tuple[str, str, str]]:
    """Yield each distinct (source, premise, hypothesis), given the hypotheses of each source."""
    with create_progress_bar("entailment", len(hypotheses), "source") as progress:
        for source, sentences in hypotheses.items():
            yield from product([source], dict.fromkeys(_split_statements(source)), sentences)
            progress.update()
