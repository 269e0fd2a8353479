"""The AESLC baseline's keys."""

from typing import Literal

from pydantic import Field, PositiveInt

import sentmask.config
from sumlab.base.section import Section
from sumlab_baselines.extraction_config import EpochsConfig


class Extraction(sentmask.config.Extraction):
    name: Literal["aeslc"] = "aeslc"  # type: ignore[assignment]
    """The sentence ranker."""
    share: float | None = Field(None, gt=0, le=1)
    """Fraction of sentences to select, rounded up. If it and `top` are null, the pointer stops by itself."""


class MaskConfig(sentmask.config.MaskConfig):
    reads: Literal["extract"] = "extract"
    """The abstractor reads only the selected sentences."""


class PointerConfig(Section):
    filters: PositiveInt = 100
    """Filters of each kernel size in the sentence encoder."""
    hidden: int = Field(256, gt=1)
    """Hidden size of the pointer, and of each direction of the document encoder."""
    max_sentences: PositiveInt = 60
    """Sentences beyond this count are not encoded, and rank last."""
    max_sentence_words: PositiveInt = 100
    """Longer sentences are truncated."""
    max_extracted: PositiveInt = 8
    """The pointer stops after this many sentences."""


class Config(sentmask.config.Config):
    extractor: Extraction | None = Extraction()
    """The number of sentences to select; `null` trains the abstractor alone, on whole documents."""
    abstractor: Literal["gru"] = "gru"
    """The copying GRU. `gru.words` configures the extractor's embeddings too."""
    mask: MaskConfig = MaskConfig()
    """How the selection is applied to the abstractor."""
    pointer: PointerConfig = PointerConfig()
    """The extractor's network."""
    extraction: EpochsConfig = EpochsConfig()
    """The extractor's cross-entropy stage, which precedes `likelihood`."""
    reinforcement: EpochsConfig | None = EpochsConfig()
    """The extractor's self-critical stage, which follows `likelihood`; `null` skips it."""
