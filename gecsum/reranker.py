"""BRIO-Ctr: one model generates the candidates, and a contrastively trained one selects among them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from torch import nn

from sumlab.base.filenames import MANIFEST
from sumlab.base.files import read_json, write_json
from sumlab.candidates.reranker import Reranker
from sumlab.config.decoding import CandidatesConfig
from sumlab.config.model import ModelConfig
from sumlab.models.loading import load_summarizer
from sumlab.models.preprocessors.base import Source
from sumlab.models.scoring import score_summaries
from sumlab.models.summarizer import Summarizer
from sumlab.models.system import prefix_names

GENERATOR_KEY, SCORING_MODEL_KEY = "generator", "judge"  # subdirectories and tensor prefixes in format 1


class ContrastiveReranker(Reranker):
    identifier = "gecsum/reranker"

    def __init__(
        self, generator: Summarizer, scoring_model: Summarizer, config: CandidatesConfig, length_penalty: float
    ) -> None:
        super().__init__(generator, config)
        self.scoring_model, self.length_penalty = scoring_model, length_penalty

    @classmethod
    def load(cls, directory: Path) -> Self:
        manifest = read_json(directory / MANIFEST)
        generator, scoring_model = (
            load_summarizer(ModelConfig(name=str(directory / key))) for key in (GENERATOR_KEY, SCORING_MODEL_KEY)
        )
        return cls(generator, scoring_model, CandidatesConfig(**manifest["candidates"]), manifest["length_penalty"])

    def score_candidates(self, sources: Sequence[Source], candidates: Sequence[Sequence[str]]) -> list[list[float]]:
        return score_summaries(self.scoring_model, sources, candidates, self.length_penalty)

    def get_named_weights(self) -> dict[str, nn.Parameter]:
        generator_weights = prefix_names(GENERATOR_KEY, self.generator.get_named_weights())
        return generator_weights | prefix_names(SCORING_MODEL_KEY, self.scoring_model.get_named_weights())

    def get_settings(self) -> dict[str, Any]:
        return super().get_settings() | {"length_penalty": self.length_penalty}

    def save(self, directory: str | Path) -> None:
        directory = Path(directory).expanduser()
        self.generator.save(directory / GENERATOR_KEY)
        self.scoring_model.save(directory / SCORING_MODEL_KEY)
        settings = {"candidates": self.candidates_config.model_dump(), "length_penalty": self.length_penalty}
        write_json(directory / MANIFEST, {"method": "gecsum", **settings})
