"""The keys that the comparison systems share."""

from pathlib import Path
from typing import Literal

from pydantic import Field, PositiveInt, field_validator

from sumlab.base.section import Section, Share
from sumlab.config import schema
from sumlab.config.decoding import CandidatesConfig
from sumlab.config.stage import StageConfig

STAGE_NAME = "finetuning"


class FinetuningConfig(StageConfig):
    epochs: PositiveInt = 1
    """Passes over the training split. Each is shuffled, and omits an incomplete last batch."""
    steps: PositiveInt | None = None
    """The number of updates, in place of `epochs`."""
    max_examples: PositiveInt | None = None
    """This stage uses only the first examples of the training split. By default, all."""


class SmoothedFinetuningConfig(FinetuningConfig):
    label_smoothing: Share = 0.1
    """For the reference's loss."""


class DiverseCandidatesConfig(CandidatesConfig):
    count: int = Field(16, ge=2)
    """Candidates per document."""
    diversity_penalty: float = Field(1, ge=0)
    """What a token costs for each earlier beam group that took it at the same step. 0 is plain beam search."""


class RerankerConfig(Section):
    encoder: str = "FacebookAI/roberta-base"
    """A BERT or RoBERTa model's Hub name or directory, or `scratch` for a new one with `model.scratch`'s sizes."""
    candidates: DiverseCandidatesConfig = DiverseCandidatesConfig()
    """How candidates are generated. Their lengths follow `decoding`."""
    max_source_tokens: int = Field(512, ge=4)
    """The encoder truncates longer sources."""
    max_candidate_tokens: int = Field(120, ge=4)
    """The encoder truncates longer candidates."""


class GraphFilesConfig(Section):
    graphs: list[str] = Field([])
    """A JSON Lines file, or several, with the graph of every dialogue. By default, the built-in graphs are used."""

    @field_validator("graphs", mode="before")
    @classmethod
    def _convert_to_list(cls, value: object) -> object:
        paths = [] if value is None else value if isinstance(value, list | tuple) else [value]
        return [str(path) if isinstance(path, Path) else path for path in paths]


class BaselineConfig(schema.Config):
    """It has GECSum's two keys, turned off, so that a system's settings can be merged over a GECSum config."""

    contrastive: None = None
    """GECSum's stage does not run."""
    case_studies: Literal[0] = 0
    """No case studies are saved."""
    finetuning: FinetuningConfig = FinetuningConfig()
    """The system's own stage, which follows `likelihood`."""
