"""The GRU's word tokenizer. A source's unknown words get ids beyond the vocabulary, so they can be copied."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from sentmask.config import GruConfig
from sentmask.vocabulary import END_ID, Vocabulary
from sumlab.data.segmentation import iterate_token_spans, join_tokens
from sumlab.models.preprocessors.base import Preprocessor, Source, Span, TokenIds


class WordPreprocessor(Preprocessor):
    def __init__(self, vocabulary: Vocabulary, config: GruConfig) -> None:
        self.vocabulary, self.config = vocabulary, config

    def tokenize_sources(self, texts: Sequence[str]) -> list[Source]:
        sources = []
        for text in texts:
            words = self.vocabulary.split_tokens(text)
            kept_words = [word.lower() for word in words[: self.config.max_source_words]]
            unknown_words = dict.fromkeys(word for word in kept_words if word not in self.vocabulary.ids)
            extended_ids = {word: index for index, word in enumerate(unknown_words, start=len(self.vocabulary))}
            token_ids = [extended_ids.get(word) or self.vocabulary.ids[word] for word in kept_words]
            sources.append(Source(text, [*token_ids, END_ID], is_truncated=len(words) > len(kept_words)))
        return sources

    def tokenize_summaries(self, source: Source, summaries: Sequence[str]) -> list[list[int]]:
        """An unknown word has an extended id only if it can be copied, from a selected token of the source."""
        selected = source.selected or [True] * len(source.token_ids)
        words = zip(self.vocabulary.split_tokens(source.text), source.token_ids[:-1], selected, strict=False)
        copy_ids = {
            word.lower(): token_id for word, token_id, is_selected in words if is_selected and self.config.copy_words
        }
        rows = (self.vocabulary.split_tokens(summary)[: self.config.max_summary_words] for summary in summaries)
        return [[*(copy_ids.get(word.lower()) or self.vocabulary.get_id(word) for word in row), END_ID] for row in rows]

    def count_truncated_summaries(self, summaries: Sequence[str]) -> int:
        return sum(len(self.vocabulary.split_tokens(summary)) > self.config.max_summary_words for summary in summaries)

    def decode_tokens(self, source: Source, token_ids: TokenIds) -> str:
        """A word of the source keeps its first spelling there, so "NASA" keeps its case."""
        source_words = zip(source.token_ids[:-1], self.vocabulary.split_tokens(source.text), strict=False)
        spellings = dict(reversed(list(source_words)))
        words = [spellings.get(token) or self.vocabulary.spellings[token] for token in token_ids if token > END_ID]
        return join_tokens(words, self.vocabulary.segmentation)

    def get_token_spans(self, texts: Sequence[str]) -> list[list[Span | None]]:
        limit = self.config.max_source_words
        return [[*islice(iterate_token_spans(text, self.vocabulary.segmentation), limit), None] for text in texts]

    def get_settings(self) -> Any:
        return [self.vocabulary.spellings, self.vocabulary.segmentation, self.config.max_source_words]

    def save(self, directory: Path) -> dict[str, Any]:
        return {"vocabulary": self.vocabulary.spellings, "segmentation": self.vocabulary.segmentation}
