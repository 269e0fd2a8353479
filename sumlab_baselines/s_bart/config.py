"""S-BART's keys."""

from pydantic import NonNegativeInt, PositiveFloat

from sumlab.base.section import Share
from sumlab_baselines.config import BaselineConfig, GraphFilesConfig, SmoothedFinetuningConfig


class SBartConfig(SmoothedFinetuningConfig):
    graph_lr: PositiveFloat = 3e-4
    """The peak learning rate of the new layers. `lr` is that of the pretrained weights."""
    graph_warmup: NonNegativeInt | Share = 0.05
    """The new layers' warm-up steps, or their share of the stage."""


class Config(GraphFilesConfig, BaselineConfig):
    finetuning: SBartConfig = SBartConfig()
    """S-BART's stage."""
