"""Minimum-Bayes-risk decoding: select the candidate with the highest mean utility against all candidates."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any

from torch import nn

from sumlab.base.errors import UserError
from sumlab.base.filenames import MANIFEST
from sumlab.base.files import read_json, write_json
from sumlab.candidates.reranker import Reranker
from sumlab.candidates.scorers import WeightedScorer
from sumlab.config.decoding import MbrConfig
from sumlab.models.preprocessors.base import Source
from sumlab.models.summarizer import Summarizer
from sumlab.models.system import System


class MinimumBayesRisk(Reranker):
    identifier = "mbr"

    def __init__(self, generator: Summarizer, config: MbrConfig) -> None:
        super().__init__(generator, config.candidates)
        self.config, self.utility, self.machine = config, WeightedScorer(config.utility), generator.machine

    def score_candidates(self, sources: Sequence[Source], candidates: Sequence[Sequence[str]]) -> list[list[float]]:
        """Duplicates count as pseudo-references as often as they occur."""
        triples = [
            (source.text, reference, candidate)
            for source, group in zip(sources, candidates, strict=True)
            for candidate in group
            for reference in group
        ]
        utilities = iter(self.utility(self.generator, *zip(*triples, strict=True)))
        return [[fmean(islice(utilities, len(group))) for _ in group] for group in candidates]

    def get_plugins(self) -> list[Any]:
        return [*super().get_plugins(), *self.utility.get_plugins()]

    def get_named_weights(self) -> dict[str, nn.Parameter]:
        return self.generator.get_named_weights()

    def get_settings(self) -> dict[str, Any]:
        return super().get_settings() | {"utility": self.config.utility}

    def save(self, directory: str | Path) -> None:
        self.generator.save(directory)
        manifest = Path(directory).expanduser() / MANIFEST
        write_json(manifest, read_json(manifest) | {"mbr": self.config.model_dump()})


def apply_mbr(system: System, config: MbrConfig | None) -> System:
    if config is None:
        return system
    if not isinstance(system, Summarizer):
        raise UserError(f"mbr needs a model that generates candidates, not {system.identifier}; set mbr to null")
    return MinimumBayesRisk(system, config)
