"""SimCLS's keys."""

from pydantic import NonNegativeFloat

from sumlab_baselines.config import BaselineConfig, FinetuningConfig, RerankerConfig


class SimClsConfig(FinetuningConfig):
    margin: NonNegativeFloat = 0.01
    """The ranking loss's margin between adjacent candidates."""


class Config(BaselineConfig):
    reranker: RerankerConfig = RerankerConfig()
    """The encoder and its candidates."""
    finetuning: SimClsConfig = SimClsConfig()
    """The encoder's stage."""
