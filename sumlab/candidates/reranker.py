"""A system that generates candidates and selects one of them."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sumlab.config.decoding import CandidatesConfig
from sumlab.config.loading import validate_values
from sumlab.data.examples import Split
from sumlab.models.generation import Candidate, generate_for_split, generate_for_texts
from sumlab.models.preprocessors.base import Source
from sumlab.models.summarizer import Summarizer, override_decoding
from sumlab.models.system import System
from sumlab.shards import Row


class Reranker(System):
    def __init__(self, generator: Summarizer, candidates_config: CandidatesConfig) -> None:
        super().__init__()
        self.generator, self.candidates_config, self.preprocessor = generator, candidates_config, generator.preprocessor

    @abstractmethod
    def score_candidates(self, sources: Sequence[Source], candidates: Sequence[Sequence[str]]) -> list[list[float]]:
        """A score for each candidate of each source. The highest is selected."""

    def summarize(self, texts: Sequence[str], prefix: str | None = None, **options: Any) -> list[str]:
        """Options are the keys of `candidates:` and of `decoding:`."""
        overrides = {key: options.pop(key) for key in CandidatesConfig.model_fields if key in options}
        config = validate_values(CandidatesConfig, self.candidates_config.model_dump() | overrides)
        decoding = config.apply_to(override_decoding(self.generator.decoding, options))
        return generate_for_texts(self.generator, texts, decoding, self._select_best, prefix)

    def predict(self, split: Split, cache: Path) -> Sequence[Row]:
        decoding = self.candidates_config.apply_to(self.generator.decoding)
        return generate_for_split(self, self.generator, split, decoding, self._select_best, cache)

    def get_plugins(self) -> list[Any]:
        return [self, *self.generator.get_plugins()]

    def get_settings(self) -> dict[str, Any]:
        return {
            "generator": self.generator.get_settings(),
            "candidates": self.candidates_config.model_dump(exclude_defaults=True),
        }

    def _select_best(self, sources: Sequence[Source], groups: Sequence[Sequence[Candidate]]) -> list[str]:
        candidates = [[candidate.text for candidate in group] for group in groups]
        scores = self.score_candidates(sources, candidates)
        return [texts[values.index(max(values))] for texts, values in zip(candidates, scores, strict=True)]
