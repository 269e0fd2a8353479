"""The base of a preprocessor that adds information to the sources of another one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from sumlab.models.preprocessors.base import Preprocessor, Source, Span, TokenIds


@dataclass(frozen=True)
class PreprocessorWrapper(Preprocessor):
    """A subclass defines `tokenize_sources` and `get_settings`, and `tokenize_split` if it subclasses `Source`."""

    inner: Preprocessor

    def tokenize_summaries(self, source: Source, summaries: Sequence[str]) -> list[list[int]]:
        return self.inner.tokenize_summaries(source, summaries)

    def count_truncated_summaries(self, summaries: Sequence[str]) -> int:
        return self.inner.count_truncated_summaries(summaries)

    def decode_tokens(self, source: Source, token_ids: TokenIds) -> str:
        return self.inner.decode_tokens(source, token_ids)

    def get_token_spans(self, texts: Sequence[str]) -> list[list[Span | None]]:
        return self.inner.get_token_spans(texts)

    def replace_prefix(self, prefix: str) -> Self:
        return replace(self, inner=self.inner.replace_prefix(prefix))

    def save(self, directory: Path) -> dict[str, Any]:
        return self.inner.save(directory)
