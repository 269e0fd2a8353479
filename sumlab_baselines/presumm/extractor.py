"""BertSumExt: Transformer layers and a sigmoid over the [CLS] states, trained against the greedy oracle."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

import sentmask.config
from sentmask.extractors.base import Extractor, Order
from sentmask.extractors.oracle import Oracle
from sentmask.storage import save_weights
from sumlab.data.batches import batch_by_token_budget, map_batches
from sumlab.ops.packing import Packing
from sumlab.runtime.devices import get_search_token_budget, promote_to_float32, to_device
from sumlab.shards import LazySequence
from sumlab_baselines.encoders import ENCODER_KEY, HEAD_KEY
from sumlab_baselines.extraction import ExtractionObjective, order_with_blocking
from sumlab_baselines.presumm.config import Extraction, PreSummConfig
from sumlab_baselines.presumm.encoder import DocumentEncoder

MAX_ORACLE_SENTENCES = 3
MAX_WAVELENGTH = 10_000


def compute_extraction_loss(logits: Tensor, labels: Tensor, mask: Tensor) -> Tensor:
    """Binary cross-entropy, summed over `[documents, sentences]` where `mask` is true."""
    losses = functional.binary_cross_entropy_with_logits(logits, labels.to(logits.dtype), reduction="none")
    return (losses * mask).sum()


class SentenceClassifier(nn.Module):
    def __init__(self, width: int, settings: PreSummConfig, dropout: float) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                width, settings.heads, settings.feed_forward, dropout, "gelu", batch_first=True, norm_first=True
            )
            for _ in range(settings.extractor_layers)
        )
        self.output = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 1))

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        if self.layers:
            positions, channels = (torch.arange(size, device=states.device) for size in states.shape[1:])
            angles = positions[:, None] / MAX_WAVELENGTH ** (channels // 2 * 2 / len(channels))
            states = states + torch.where(channels % 2 == 0, angles.sin(), angles.cos())
        for layer in self.layers:
            states = layer(states, src_key_padding_mask=~mask)
        return promote_to_float32(self.output(states)).squeeze(2)


class BertSumExt(Extractor):
    name = "presumm"
    method = "sumlab_baselines.presumm"

    def __init__(self, extraction: Extraction, encoder: DocumentEncoder, settings: PreSummConfig) -> None:
        super().__init__(extraction)
        self.encoder, self.preprocessor, self.settings = encoder, encoder.preprocessor, settings
        rate = self.preprocessor.config.dropout
        self.head = SentenceClassifier(encoder.width, settings, settings.extractor_dropout if rate is None else rate)

    def score_sentences(self, documents: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor]:
        """Return the logits and the padding mask, `[documents, sentences]`, for each document's token ids."""
        cls_id, device = self.preprocessor.cls_id, self.device
        tokens = to_device([*chain.from_iterable(documents)], device)
        states = self.encoder(tokens, Packing.from_lengths([*map(len, documents)], device))
        sentences = Packing.from_lengths([token_ids.count(cls_id) for token_ids in documents], device)
        return self.head(sentences.pad(states[tokens == cls_id]), sentences.mask), sentences.mask

    def order_sentences(self, documents: Sequence[Sequence[str]], references: Sequence[str | None]) -> list[Order]:
        """Sentences beyond the encoder's token limit rank last."""
        rows = [self.preprocessor.tokenize_sentences(sentences)[0] for sentences in documents]

        def order_batch(indices: Sequence[int]) -> list[Order]:
            logits, masks = self.score_sentences([rows[index] for index in indices])
            return [
                order_with_blocking(documents[index], scores[mask].tolist(), self.settings.blocked_ngram)
                for index, scores, mask in zip(indices, logits, masks, strict=True)
            ]

        batches = batch_by_token_budget([*map(len, rows)], get_search_token_budget(self.machine, self.device))
        with self.inference_mode():
            return map_batches(batches, order_batch)

    def get_head_weights(self) -> dict[str, nn.Parameter]:
        return dict(self.head.named_parameters(HEAD_KEY))

    def get_named_weights(self) -> dict[str, nn.Parameter]:
        return dict(self.encoder.bert.hf_model.named_parameters(ENCODER_KEY)) | self.get_head_weights()

    def get_settings(self) -> dict[str, Any]:
        unused_keys = {"encoder", "decoder_layers", "decoder_dropout"}  # `encoder` may be a local path
        return super().get_settings() | {
            "presumm": self.settings.model_dump(exclude=unused_keys),
            "model": self.preprocessor.config.model_dump(include={"max_source_tokens", "dropout"}, exclude_none=True),
            "encoder": self.encoder.bert.get_settings(),
        }

    def save_models(self, directory: Path) -> None:
        self.encoder.bert.save(directory)
        save_weights(directory, self.get_head_weights())


class OracleExample(NamedTuple):
    token_ids: list[int]
    positives: list[int]  # sentence indices


class BertSumExtObjective(ExtractionObjective[BertSumExt, OracleExample]):
    term = "extraction"

    def prepare_examples(self, pass_index: int, directory: Path) -> Sequence[OracleExample]:
        rankings = Oracle(sentmask.config.Extraction(name="oracle")).rank_split(self.split, self.cache)

        def create_example(index: int) -> OracleExample:
            (spans, order, stop_count), text = rankings[index], self.split[index].source
            token_ids, _ = self.model.preprocessor.tokenize_sentences([text[start:end] for start, end in spans])
            return OracleExample(token_ids, order[: min(stop_count, MAX_ORACLE_SENTENCES)])

        return LazySequence(len(self.split), create_example)

    def count_tokens(self, item: OracleExample) -> int:
        return len(item.token_ids)

    def forward(self, batch: Sequence[OracleExample]) -> dict[str, Tensor]:
        logits, mask = self.model.score_sentences([item.token_ids for item in batch])
        labels = [[index in item.positives for index in range(mask.shape[1])] for item in batch]
        return {self.term: compute_extraction_loss(logits, to_device(labels, mask.device), mask)}
