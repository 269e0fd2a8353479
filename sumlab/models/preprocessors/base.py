"""The interface between text and a backbone."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sumlab.base.errors import UserError
from sumlab.data.batches import batch_sequentially
from sumlab.data.examples import Split
from sumlab.shards import LazySequence, Row, get_cache_entry, map_cached_batches

TOKENIZATION_BATCH_SIZE = 1000
Span = tuple[int, int]  # start and end, in characters
TokenIds = Sequence[int]


@dataclass(frozen=True)
class Source:
    """A tokenized document."""

    text: str
    token_ids: list[int]
    is_truncated: bool = False
    selected: list[bool] | None = None  # a flag per token, for a method that attends to some tokens more than others


class Preprocessor(ABC):
    @abstractmethod
    def tokenize_sources(self, texts: Sequence[str]) -> list[Source]:
        """Tokenize and truncate documents."""

    @abstractmethod
    def tokenize_summaries(self, source: Source, summaries: Sequence[str]) -> list[list[int]]:
        """The labels of each summary, which end with an EOS token."""

    @abstractmethod
    def count_truncated_summaries(self, summaries: Sequence[str]) -> int:
        """How many summaries `tokenize_summaries` would truncate."""

    @abstractmethod
    def decode_tokens(self, source: Source, token_ids: TokenIds) -> str:
        """The inverse of `tokenize_summaries`."""

    @abstractmethod
    def get_token_spans(self, texts: Sequence[str]) -> list[list[Span | None]]:
        """The span of each token of `tokenize_sources` in its text; None for a token that is not from the text."""

    @abstractmethod
    def get_settings(self) -> Any:
        """JSON-like values that determine the token ids."""

    @abstractmethod
    def save(self, directory: Path) -> dict[str, Any]:
        """Write any files, and return the entries for the model's manifest."""

    def replace_prefix(self, prefix: str) -> Preprocessor:
        """A copy that puts `prefix` before each source."""
        raise UserError(f"prefix {prefix!r} is not supported: {type(self).__name__} takes none")

    def tokenize_split(self, split: Split, cache: Path) -> Sequence[Source]:
        """`tokenize_sources` for a split: computed once by all processes, then memory-mapped."""

        def tokenize_batch(batch: Sequence[int]) -> list[Row]:
            sources = self.tokenize_sources([split[index].source for index in batch])
            return [
                {"token_ids": np.array(source.token_ids, dtype=np.int32), "is_truncated": source.is_truncated}
                for source in sources
            ]

        entry = get_cache_entry(cache, "tokens", split.fingerprint, self.get_settings())
        batches = batch_sequentially(len(split), TOKENIZATION_BATCH_SIZE)
        rows = map_cached_batches(entry, batches, tokenize_batch, "tokenizing")
        return LazySequence(len(split), lambda index: Source(split[index].source, **rows[index]))
