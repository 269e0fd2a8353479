"""GOLD's keys."""

from pydantic import NonNegativeFloat, PositiveInt

from sumlab.base.section import Share
from sumlab_baselines.config import BaselineConfig, SmoothedFinetuningConfig
from sumlab_baselines.losses import GoldVariant


class GoldConfig(SmoothedFinetuningConfig):
    variant: GoldVariant = "s"
    """A token's reward is its probability under the starting model (`s`), or its log-probability plus 10 (`p`)."""
    min_weight: Share = 0.1
    """The lower bound of a token's importance weight."""
    min_reward: NonNegativeFloat = 0
    """The lower bound of a token's reward."""
    refresh_every: PositiveInt = 5000
    """Updates between copies of the model that gives the importance weights. Each epoch also starts with a copy."""


class Config(BaselineConfig):
    finetuning: GoldConfig = GoldConfig()
    """GOLD's stage."""
