"""ConSum's keys."""

from pydantic import NonNegativeFloat

from sumlab_baselines.config import BaselineConfig, FinetuningConfig


class ConSumConfig(FinetuningConfig):
    length_penalty: NonNegativeFloat = 0.8
    """A summary's score is its log-probability over its length to this power."""
    margin: NonNegativeFloat = 1.5
    """The amount by which the reference's score must exceed the greedy summary's."""
    freeze_encoder: bool = True
    """Train neither the encoder nor the embeddings."""


class Config(BaselineConfig):
    finetuning: ConSumConfig = ConSumConfig()
    """ConSum's stage."""
