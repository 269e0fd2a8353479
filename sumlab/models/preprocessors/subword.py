"""Sources and summaries for an encoder-decoder, each framed by the tokenizer's special tokens."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from sumlab.base.errors import UserError
from sumlab.config.model import ModelConfig
from sumlab.models.preprocessors.base import Preprocessor, Source, Span, TokenIds
from sumlab.models.preprocessors.tokenizer import wrap_tokenizer

DEFAULT_TOKEN_LIMIT = 512  # for a model without a position limit; T5 was trained on this length


class SubwordPreprocessor(Preprocessor):
    def __init__(
        self,
        hf_tokenizer: Any,
        config: ModelConfig,
        eos_id: int,
        encoder_positions: int | None,
        decoder_positions: int | None,
    ) -> None:
        self.tokenizer, self.config, self.prefix = wrap_tokenizer(hf_tokenizer), config, config.prefix or ""
        self.source_limit = resolve_token_limit(config, "max_source_tokens", encoder_positions)
        self.summary_limit = resolve_token_limit(config, "max_summary_tokens", decoder_positions)
        self._source_frame = self.tokenizer.get_frame_ids()
        leading_ids, trailing_ids = self.tokenizer.get_frame_ids(is_summary=True)
        self._summary_frame = leading_ids, trailing_ids if eos_id in trailing_ids else [*trailing_ids, eos_id]
        self._source_budget = self.source_limit - sum(map(len, self._source_frame))
        self._summary_budget = self.summary_limit - sum(map(len, self._summary_frame))

    def tokenize_sources(self, texts: Sequence[str]) -> list[Source]:
        (leading_ids, trailing_ids), budget = self._source_frame, self._source_budget
        rows = self.tokenizer.encode_texts([self.prefix + text for text in texts])
        return [
            Source(text, [*leading_ids, *row[:budget], *trailing_ids], len(row) > budget)
            for text, row in zip(texts, rows, strict=True)
        ]

    def tokenize_summaries(self, source: Source, summaries: Sequence[str]) -> list[list[int]]:
        leading_ids, trailing_ids = self._summary_frame
        rows = self.tokenizer.encode_texts(summaries, is_summary=True)
        return [[*leading_ids, *row[: self._summary_budget], *trailing_ids] for row in rows]

    def count_truncated_summaries(self, summaries: Sequence[str]) -> int:
        return sum(len(row) > self._summary_budget for row in self.tokenizer.encode_texts(summaries, is_summary=True))

    def decode_tokens(self, source: Source, token_ids: TokenIds) -> str:
        return self.tokenizer.decode_tokens(token_ids)

    def get_token_spans(self, texts: Sequence[str]) -> list[list[Span | None]]:
        (leading_ids, trailing_ids), budget, shift = self._source_frame, self._source_budget, len(self.prefix)
        return [
            [
                *[None] * len(leading_ids),
                *((max(start - shift, 0), end - shift) if end > shift else None for start, end in row[:budget]),
                *[None] * len(trailing_ids),
            ]
            for row in self.tokenizer.get_offsets([self.prefix + text for text in texts])
        ]

    def replace_prefix(self, prefix: str) -> Self:
        preprocessor = copy.copy(self)
        preprocessor.prefix = prefix
        return preprocessor

    def get_settings(self) -> Any:
        frames = [self._source_frame, self._summary_frame]
        return [self.tokenizer.fingerprint, self.source_limit, self.summary_limit, self.prefix, frames]

    def save(self, directory: Path) -> dict[str, Any]:
        self.tokenizer.hf_tokenizer.model_max_length = self.source_limit
        self.tokenizer.hf_tokenizer.save_pretrained(directory)
        keys = {"max_source_tokens", "max_summary_tokens", "source_language", "summary_language"}
        return {"model": {"prefix": self.prefix, **self.config.model_dump(include=keys, exclude_none=True)}}


def resolve_token_limit(config: ModelConfig, key: str, max_positions: int | None) -> int:
    limit = getattr(config, key) or max_positions or DEFAULT_TOKEN_LIMIT
    if max_positions and limit > max_positions:
        raise UserError(f"model.{key} is {limit}, above the model's {max_positions} positions")
    return limit
