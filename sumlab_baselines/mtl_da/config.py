"""MTL-DA's keys."""

from pydantic import Field, NonNegativeFloat

from sumlab_baselines.config import BaselineConfig, SmoothedFinetuningConfig


class MtlDaConfig(SmoothedFinetuningConfig):
    likelihood_weight: float = Field(0.5, gt=0, le=1)
    """The weight of the reference's NLL. The entailment loss has weight `1 - likelihood_weight`."""
    sharing_weight: NonNegativeFloat = 1e-7
    """The weight of the distance between the two decoders."""


class Config(BaselineConfig):
    finetuning: MtlDaConfig = MtlDaConfig()
    """MTL-DA's stage."""
