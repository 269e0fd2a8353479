"""BERTScore (Zhang et al. 2020): F1 with no idf weighting and no rescaling, equal to the bert-score package's."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain

lazy import torch
lazy import transformers

from sumlab.base.errors import UserError
from sumlab.metrics.interface import Column, MetricInputs, MetricResult, check_alignment, score_best_reference
from sumlab.metrics.tokenization import restore_line_breaks
lazy from sumlab.metrics.encoder import Encoder
lazy from sumlab.runtime.progress import create_progress_bar

# The layers that the authors tuned on WMT16.
_DEFAULT_LAYERS = {"roberta-large": 17, "roberta-base": 10, "distilroberta-base": 5}
_TEXTS_PER_CHUNK = 512
_COLUMNS = {"bertscore": Column("BERTScore", is_neural=True)}


class BertScore:
    """Scores pairs on 0-100. A RoBERTa model outside `_DEFAULT_LAYERS` requires `layer`. It loads on first use."""

    columns = _COLUMNS
    requires_sources = False

    def __init__(self, model: str = "roberta-large", layer: int | None = None) -> None:
        self.model_name, self.layer = model, layer or _DEFAULT_LAYERS.get(model.removeprefix("FacebookAI/"))
        if self.layer is None:
            raise UserError(
                f"BERTScore has no default layer for {model!r}; set layer, or use {', '.join(_DEFAULT_LAYERS)}"
            )
        self.signature = f"bertscore:{model}|layer:{self.layer}|idf:no|rescale:no|refs:best"

    @cached_property
    def encoder(self) -> Encoder:
        description = f"a RoBERTa model of at least {self.layer} layers"
        return Encoder(
            transformers.RobertaModel,
            self.model_name,
            description,
            num_hidden_layers=self.layer,
            add_pooling_layer=False,
        )

    def __call__(self, predictions: Sequence[str], references: Sequence[str]) -> list[float]:
        check_alignment(predictions, references, "references")
        pairs = list(zip(predictions, references, strict=True))
        scores = dict.fromkeys(pairs, 0.0)
        embeddings: dict[str, torch.Tensor] = {}
        with self.encoder.use_float32_inference(), create_progress_bar("BERTScore", len(scores), "pair") as progress:
            for chunk in _chunk_pairs(scores):
                texts = dict.fromkeys(chain.from_iterable(chunk))
                embeddings = {text: embeddings[text] for text in texts if text in embeddings}
                embeddings |= self._embed_texts([text for text in texts if text not in embeddings])
                values = [
                    compute_token_f1(embeddings[prediction], embeddings[reference]) for prediction, reference in chunk
                ]
                scores.update(zip(chunk, torch.stack(values).tolist(), strict=True))
                progress.update(len(chunk))
        return [scores[pair] for pair in pairs]

    def compute_scores(self, inputs: MetricInputs) -> MetricResult:
        return MetricResult(self.signature, {"bertscore": score_best_reference(self, inputs)})

    def _embed_texts(self, texts: Sequence[str]) -> dict[str, torch.Tensor]:
        """Return each text's L2-normalized hidden states, [tokens, width]."""
        encodings = [{"input_ids": self._tokenize_text(text)} for text in texts]
        states = self.encoder.compute_outputs(encodings, "last_hidden_state")
        return {
            text: torch.nn.functional.normalize(state[: len(encoding["input_ids"])], dim=-1)
            for text, encoding, state in zip(texts, encodings, states, strict=True)
        }

    def _tokenize_text(self, text: str) -> list[int]:
        text = restore_line_breaks(text).strip()
        # bert-score adds a prefix space for RoBERTa's tokenizer.
        return self.encoder.tokenizer.encode(text and f" {text}", truncation=True, max_length=self.encoder.max_length)


def _chunk_pairs(pairs: Iterable[tuple[str, str]]) -> Iterator[list[tuple[str, str]]]:
    """Yield consecutive chunks of about `_TEXTS_PER_CHUNK` distinct texts, which bounds the embeddings' memory."""
    chunk: list[tuple[str, str]] = []
    texts: set[str] = set()
    for pair in pairs:
        if (len(texts) >= _TEXTS_PER_CHUNK and texts.isdisjoint(pair)) or len(texts) >= 2 * _TEXTS_PER_CHUNK:
            yield chunk
            chunk, texts = [], set()
        chunk.append(pair)
        texts.update(pair)
    if chunk:
        yield chunk


def compute_token_f1(prediction: torch.Tensor, reference: torch.Tensor) -> torch.Tensor:
    """Greedy matching by cosine similarity. BOS and EOS can be matched, but are excluded from the means."""
    if min(len(prediction), len(reference)) <= 2:
        return prediction.new_zeros(())
    similarity = prediction @ reference.T
    precision, recall = similarity[1:-1].amax(dim=1).mean(), similarity[:, 1:-1].amax(dim=0).mean()
    return 200 * precision * recall / (precision + recall)
