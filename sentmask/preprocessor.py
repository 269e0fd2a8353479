"""Tokenization with extraction: each source token gets a flag for whether its sentence is selected."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sentmask.config import MaskConfig
from sentmask.extractors.base import Extractor, Ranking
from sentmask.mask import find_sentence_indices, sentence_mask
from sumlab.data.batches import batch_sequentially
from sumlab.data.examples import Split
from sumlab.models.preprocessors.base import TOKENIZATION_BATCH_SIZE, Source
from sumlab.models.preprocessors.wrapper import PreprocessorWrapper
from sumlab.shards import LazySequence, Row, get_cache_entry, map_cached_batches


@dataclass(frozen=True)
class MaskPreprocessor(PreprocessorWrapper):
    extractor: Extractor
    mask: MaskConfig

    def tokenize_sources(self, texts: Sequence[str]) -> list[Source]:
        return [source for source, _ in self._apply_mask(texts, self.extractor.rank(texts))]

    def tokenize_split(self, split: Split, cache: Path) -> Sequence[Source]:
        rows = self.mask_split(split, cache)
        return LazySequence(len(split), lambda index: Source(**rows[index]["source"]))

    def mask_split(self, split: Split, cache: Path) -> Sequence[Row]:
        """Return a row per example: "source", "sentences" (character spans) and "selected" (indices)."""
        rankings = self.extractor.rank_split(split, cache)

        def mask_batch(batch: Sequence[int]) -> list[Row]:
            batch_rankings = [rankings[index] for index in batch]
            results = self._apply_mask([split[index].source for index in batch], batch_rankings)
            return [
                {"source": vars(source), "sentences": ranking.sentences, "selected": selected}
                for ranking, (source, selected) in zip(batch_rankings, results, strict=True)
            ]

        entry = get_cache_entry(cache, "masks", split.fingerprint, self.get_settings())
        return map_cached_batches(entry, batch_sequentially(len(split), TOKENIZATION_BATCH_SIZE), mask_batch, "masking")

    def tokenize_summaries(self, source: Source, summaries: Sequence[str]) -> list[list[int]]:
        # If copy_epsilon > 0, a word can be copied from an unselected sentence too.
        return self.inner.tokenize_summaries(
            replace(source, selected=None) if self.mask.copy_epsilon else source, summaries
        )

    def get_settings(self) -> Any:
        selection = [self.extractor.compute_fingerprint(), self.extractor.extraction.model_dump(), self.mask.reads]
        return [selection, self.inner.get_settings()]

    def save(self, directory: Path) -> dict[str, Any]:
        self.extractor.save(directory / "extractor")
        return {"mask": self.mask.model_dump()}

    def _apply_mask(self, texts: Sequence[str], rankings: Sequence[Ranking]) -> list[tuple[Source, list[int]]]:
        """Return each text's `Source`, and the indices of its selected sentences."""
        extraction = self.extractor.extraction
        if self.mask.reads == "extract":
            selections = [ranking.select(extraction) for ranking in rankings]
            extracts = [*map(Ranking.extract, rankings, texts, selections, strict=True)]
            return list(zip(self.inner.tokenize_sources(extracts), selections, strict=True))

        results = []
        for source, spans, ranking in zip(
            self.inner.tokenize_sources(texts), self.get_token_spans(texts), rankings, strict=True
        ):
            # Select among the sentences that remain after truncation, so that the mask is never empty.
            sentence_indices = [index for index in find_sentence_indices(spans, ranking.sentences) if index is not None]
            selected = ranking.select(extraction, sentence_limit=max(sentence_indices, default=-1) + 1)
            token_mask = sentence_mask(spans, ranking.sentences, selected).tolist()
            results.append((replace(source, selected=token_mask), selected))
        return results
