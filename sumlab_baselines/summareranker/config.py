"""SummaReranker's keys."""

from typing import Self

from pydantic import Field, PositiveInt, model_validator

from sumlab.candidates.scorers import resolve_scorer
from sumlab_baselines.config import BaselineConfig, FinetuningConfig, RerankerConfig


class MixtureConfig(RerankerConfig):
    metrics: list[str] = Field(["rouge1", "rouge2", "rougeLsum"], min_length=1)
    """The scorers whose best candidate is predicted. Each has its own gate and output."""
    width: PositiveInt = 1024
    """Size of the shared and expert layers."""
    expert_count: PositiveInt = 6
    """The number of experts."""
    top_k: PositiveInt = 3
    """Experts that each gate selects."""
    max_source_tokens: int = Field(384, ge=4)
    """The encoder truncates longer sources."""
    max_candidate_tokens: int = Field(128, ge=4)
    """The encoder truncates longer candidates."""

    @model_validator(mode="after")
    def _check_top_k(self) -> Self:
        if self.top_k > self.expert_count:
            raise ValueError(f"top_k {self.top_k} is above expert_count {self.expert_count}")
        return self


class SummaRerankerConfig(FinetuningConfig):
    candidate_folds: int | None = Field(2, ge=2)
    """Training candidates come from a model fine-tuned on the other folds; with `null`, from the generator."""


class Config(BaselineConfig):
    reranker: MixtureConfig = MixtureConfig()
    """The encoder, the experts and the candidates. Plain beams are added to those of a diverse beam search."""
    finetuning: SummaRerankerConfig = SummaRerankerConfig()
    """The reranker's stage."""

    @model_validator(mode="after")
    def _check_training_inputs(self) -> Self:
        for name in self.reranker.metrics:  # not in `MixtureConfig`, which an export loads without the plug-ins
            resolve_scorer(name)
        if self.finetuning.candidate_folds and not self.likelihood:
            raise ValueError("finetuning.candidate_folds needs a likelihood stage; add one, or set it to null")
        return self
