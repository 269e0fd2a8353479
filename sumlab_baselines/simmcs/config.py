"""SimMCS's keys."""

from pydantic import NonNegativeFloat, PositiveFloat

from sumlab.base.section import Share
from sumlab_baselines.config import BaselineConfig, DiverseCandidatesConfig, SmoothedFinetuningConfig


class SimMcsConfig(SmoothedFinetuningConfig):
    candidates: DiverseCandidatesConfig = DiverseCandidatesConfig()
    """How the starting model generates the candidates, once. Their lengths follow `decoding`."""
    length_penalty: NonNegativeFloat = 2
    """A summary's score is its log-probability over its length to this power, times `score_scale`."""
    score_scale: PositiveFloat = 1
    """Multiplies every score."""
    key_dropout: Share = 0.8
    """The probability that decoder self-attention masks the last key. It falls linearly to 0 at the first key."""
    ranking_weight: NonNegativeFloat = 10
    """Weight of the ranking loss."""
    absolute_weight: NonNegativeFloat = 0.1
    """Weight of the loss against another document's reference."""
    likelihood_weight: NonNegativeFloat = 0.1
    """Weight of the reference's loss."""


class Config(BaselineConfig):
    finetuning: SimMcsConfig = SimMcsConfig()
    """SimMCS's stage."""
