"""GSum's keys."""

from typing import Literal

from sentmask.config import Extraction, MemSumConfig
from sumlab_baselines.config import BaselineConfig, SmoothedFinetuningConfig


class GSumConfig(SmoothedFinetuningConfig):
    guidance: Literal["oracle", "extractor"] = "oracle"
    """What selects the training examples' guidance. Validation and test always use the extractor."""


class Config(BaselineConfig):
    extractor: Extraction = Extraction(top=3)
    """Selects the guidance sentences."""
    memsum: MemSumConfig = MemSumConfig()
    """Used by the `memsum` extractor."""
    extractor_model: str | None = None
    """A finished run of an extractor, or its model directory. It replaces `extractor`, with its own sentence count."""
    finetuning: GSumConfig = GSumConfig()
    """GSum's stage."""
