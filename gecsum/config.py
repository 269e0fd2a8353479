"""GECSum's keys."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from gecsum.loss_registry import CandidateLoss
from sumlab.base.section import Share
from sumlab.candidates.scorers import WeightedScorer
from sumlab.config import schema
from sumlab.config.decoding import CandidatesConfig
from sumlab.config.stage import StageConfig


class ContrastiveConfig(StageConfig):
    lr: PositiveFloat = 2e-5
    """The peak learning rate."""
    rounds: PositiveInt = 1
    """Times that documents are drawn and their candidates generated and scored."""
    round_size: PositiveInt = 3200
    """Documents in a round, drawn without replacement; all of them if there are fewer."""
    passes: PositiveInt = 1
    """Passes over each round's documents."""
    candidates: CandidatesConfig = CandidatesConfig()
    """How candidates are generated. Their lengths follow `decoding`."""
    candidate_folds: int | None = Field(None, ge=2)
    """Generate each document's candidates once, with a model fine-tuned on the others of this many folds."""
    candidate_file: str | None = None
    """Read the candidates from this file, such as `sumlab candidates` writes, in place of generating them."""
    scorer: str | dict[str, float] = "two_way"
    """Rates candidates: `one_way` (Eq. 6), `two_way`, `information`, a metric, `module:name`, or weights by name."""
    scoring_model: str = "current"
    """The model that a scorer receives: `current`, `initial` (frozen at the stage's start), or a model's name."""
    debias_length: bool = False
    """Remove the part of a round's qualities that length explains."""
    length_match_weight: NonNegativeFloat = 0.3
    """With `debias_length`, the weight of a reward for matching the reference's length."""
    loss: str = "margin"
    """`margin` (Eq. 8), `policy_gradient`, `dpo`, `slic_rank`, `slic_margin`, `listmle` or `module:function`."""
    reduction: Literal["pairs", "offsets"] = "offsets"
    """For `margin`: the sum over pairs, as in Eq. 8, or over rank gaps of their means, as in the authors' code."""
    margin: NonNegativeFloat = 0.02
    """The paper's lambda."""
    length_penalty: NonNegativeFloat = 1
    """The paper's beta (Eq. 7)."""
    advantage_scale: Literal["round", "group", "none"] = "round"
    """For `policy_gradient`: centered qualities are divided by the deviation of the round, or of their document."""
    loss_average: Literal["token", "sequence"] = "token"
    """For `policy_gradient`: the mean over all tokens, or over each candidate's tokens and then over candidates."""
    dpo_beta: PositiveFloat = 0.1
    """For `dpo`: the scale of the log-probability ratios."""
    eta: NonNegativeFloat = 2
    """The power of the pseudo-summary's quality in its weight (Eq. 10)."""
    label_smoothing: Share = 0.1
    """The paper's alpha (Eq. 4), for the reference."""
    reference_weight: NonNegativeFloat = 1
    """Weight of the reference's loss; 0 turns it off."""
    pseudo_weight: NonNegativeFloat = 1
    """Weight of the pseudo-summary's loss; 0 turns it off."""
    ranking_weight: NonNegativeFloat = 1
    """Weight of `loss`, the paper's gamma; 0 turns it off."""
    kl_weight: NonNegativeFloat = 0
    """Weight of the KL divergence from the stage's initial model, per candidate token."""
    rerank: bool = False
    """Use the trained model only to select among the likelihood model's candidates, as BRIO-Ctr does."""

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        WeightedScorer(self.scorer)
        CandidateLoss(self)
        if not (self.reference_weight or self.pseudo_weight or self.ranking_weight):
            raise ValueError("all three weights are 0; `contrastive: null` skips the stage")
        if self.candidate_folds and self.candidate_file:
            raise ValueError("candidate_folds and candidate_file contradict each other; set one of them to null")
        return self


class Config(schema.Config):
    contrastive: ContrastiveConfig | None = ContrastiveConfig()
    """GECSum's own stage; `null` leaves the likelihood baseline."""
    case_studies: NonNegativeInt = 8
    """Test examples whose ranked candidates are saved for `sumlab report`."""

    @model_validator(mode="after")
    def _check_folds_are_trained(self) -> Self:
        if self.contrastive and self.contrastive.candidate_folds and not self.likelihood:
            raise ValueError("contrastive.candidate_folds needs a likelihood stage to fine-tune each fold's model")
        return self
