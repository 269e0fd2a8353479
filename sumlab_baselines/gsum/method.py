"""GSum's objective and stages."""

from functools import partial
from pathlib import Path
from typing import Any

from sentmask.config import Extraction
from sentmask.extractors.base import Extractor
from sentmask.extractors.oracle import Oracle
from sentmask.method import train_extractor
from sumlab.base.errors import UserError
from sumlab.config.machine import MachineConfig
from sumlab.config.model import ModelConfig
from sumlab.models.loading import load_system
from sumlab.runs.run import Run
from sumlab_baselines.extension import load_extended, train_extended
from sumlab_baselines.gsum.config import GSumConfig
from sumlab_baselines.gsum.model import EXTRACTOR_KEY, GSum, GuidancePreprocessor
from sumlab_baselines.objective import NllObjective, TrainingExample

MAX_ORACLE_SENTENCES = 3


class GSumObjective(NllObjective[GSumConfig]):
    model: GSum

    def initialize_state(self) -> None:
        if self.config.guidance == "oracle":
            oracle = Oracle(Extraction(name="oracle", share=None))
            preprocessor = GuidancePreprocessor(self.model.preprocessor.inner, oracle, MAX_ORACLE_SENTENCES)
            self.sources = preprocessor.tokenize_split(self.split, self.cache)

    def count_tokens(self, item: TrainingExample) -> int:
        source: Any = item.source
        return super().count_tokens(item) + len(source.guidance.token_ids)


def train(run: Run[Any]) -> GSum:
    name = run.config.extractor_model
    extractor = _load_extractor(name) if name else train_extractor(run, run.config.extractor)
    return train_extended(run, partial(GSum, extractor=extractor), GSumObjective)


def load(config: ModelConfig) -> GSum:
    return load_extended(config, partial(GSum, extractor=_load_extractor(str(Path(config.name) / EXTRACTOR_KEY))))


def _load_extractor(name: str) -> Extractor:
    extractor = load_system(name, MachineConfig(device="cpu"))
    if not isinstance(extractor, Extractor):
        raise UserError(f"extractor_model {name!r} is a {extractor.identifier} model, which does not extract sentences")
    return extractor
