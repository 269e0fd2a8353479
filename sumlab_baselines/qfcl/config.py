"""QFCL's keys."""

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from sumlab.base.section import Share
from sumlab_baselines.config import BaselineConfig, FinetuningConfig


class QfclConfig(FinetuningConfig):
    temperature: PositiveFloat = 0.07
    """Similarities are divided by this."""
    momentum: Share = 0.999
    """Decay of the moving average that computes the keys."""
    queue_size: PositiveInt = 4096
    """The number of earlier references' keys that serve as negatives."""
    hard_negative_count: NonNegativeInt = 64
    """Copies of the reference with its focus replaced, per example and step."""
    hard_weight: NonNegativeFloat = 0.5
    """Weight of the loss against the hard negatives."""


class Config(BaselineConfig):
    finetuning: QfclConfig = QfclConfig()
    """QFCL's stage."""
