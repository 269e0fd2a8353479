"""The keys of training with question rewards."""

from typing import Self

from pydantic import Field, NonNegativeFloat, model_validator

from sumlab.base.section import Share
from sumlab_baselines.config import BaselineConfig, FinetuningConfig


class QuestionRewardsConfig(FinetuningConfig):
    policy_weight: float = Field(0.95, gt=0, le=1)
    """Weight of the self-critical loss. The reference's loss has the rest."""
    type_weight: NonNegativeFloat = 0.4
    """Weight of the question-type reward. With 0, `type_model` is not loaded."""
    focus_weight: NonNegativeFloat = 0.6
    """Weight of the question-focus reward."""
    type_model: str = "facebook/bart-large-mnli"
    """The NLI model that classifies question types zero-shot."""
    type_threshold: Share = 0.4
    """A text has a type if its probability of entailment, against contradiction, exceeds this."""
    question_types: list[str] = Field(
        ["doses", "drug", "diagnosis", "treatments", "duration", "testing", "symptom", "uses", "information", "causes"],
        min_length=1,
    )
    """Each completes the hypothesis `This question is about TYPE.`"""

    @model_validator(mode="after")
    def _check_any_reward(self) -> Self:
        if not (self.type_weight or self.focus_weight):
            raise ValueError("type_weight and focus_weight are both 0; at least one must be positive")
        return self


class Config(BaselineConfig):
    finetuning: QuestionRewardsConfig = QuestionRewardsConfig()
    """The self-critical stage."""
