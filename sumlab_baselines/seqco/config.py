"""SeqCo's keys."""

from typing import Self

from pydantic import Field, NonNegativeFloat, model_validator

from sumlab.base.section import Section, Share
from sumlab_baselines.config import BaselineConfig, SmoothedFinetuningConfig


class PairWeights(Section):
    document_generated: NonNegativeFloat = 0.5
    """The encoder's states of the document and of a sampled summary."""
    document_reference: NonNegativeFloat = 0
    """The encoder's states of the document and of the reference."""
    reference_generated: NonNegativeFloat = 0
    """The encoder's states of the reference and of a sampled summary."""
    decoder: NonNegativeFloat = 0
    """The decoder's states of the reference and of a sampled summary."""

    @model_validator(mode="after")
    def _check_any_weight(self) -> Self:
        if not any(self.model_dump().values()):
            raise ValueError("all four weights are 0; at least one must be positive")
        return self


class SeqCoConfig(SmoothedFinetuningConfig):
    pair_weights: PairWeights = PairWeights()
    """The weight of each pair's distance. The mean NLL has weight 1."""
    momentum: Share = 0.99
    """Decay of the moving average that computes the targets."""
    max_sample_length: int = Field(140, ge=2)
    """Most tokens in a sampled summary. `decoding.max_length` also applies."""


class Config(BaselineConfig):
    finetuning: SeqCoConfig = SeqCoConfig()
    """SeqCo's stage."""
