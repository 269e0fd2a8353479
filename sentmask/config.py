"""SentMask's configuration schema."""

import math
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from sentmask.attention import XI
from sumlab.base.section import Section, Share
from sumlab.config import schema
from sumlab.config.stage import Schedule, StageConfig


class Extraction(Section):
    name: Literal["lead", "textrank", "oracle", "memsum"] = "memsum"
    """The sentence ranker. `oracle` reads the reference, so it is an upper bound and cannot summarize new text."""
    top: PositiveInt | None = None
    """Number of sentences to select. Overrides `share`."""
    share: float | None = Field(0.5, gt=0, le=1)
    """Fraction of sentences to select, rounded up. If both are null, MemSum and the oracle use their stopping rule."""

    @model_validator(mode="after")
    def _check_selection_rule(self) -> Self:
        if self.top is None and self.share is None and self.name in ("lead", "textrank"):
            raise ValueError(f"{self.name} requires `top` or `share`")
        return self

    def count_selected(self, sentence_count: int, stop_count: int) -> int:
        """Return the number of sentences to select, which is >= 1 unless `sentence_count` is 0."""
        share_count = self.share and math.ceil(round(self.share * sentence_count, 9))  # 0.14 * 50 > 7 in float64
        return min(max(self.top or share_count or stop_count, 1), sentence_count)


class MaskConfig(Section):
    epsilon: float = Field(0.95, ge=0, le=1)
    """Weight of the unmasked attention (Eq. 6); the masked attention has weight `1 - epsilon`."""
    xi: float = Field(XI, le=0)
    """Bias added to an unselected token's logit in the masked attention."""
    reads: Literal["document", "extract"] = "document"
    """The abstractor's input: the whole document, or only the selected sentences."""
    copies: Literal["mixed", "selected"] = "mixed"
    """The GRU's copy attention is mixed as in Eq. 6, or is restricted to the selected sentences, as in Eq. 8."""

    @property
    def copy_epsilon(self) -> float:
        return self.epsilon if self.copies == "mixed" else 0


class WordsConfig(Section):
    size: PositiveInt = 50_000
    """Vocabulary size. The most frequent words of the training split are kept."""
    min_count: PositiveInt = 1
    """Minimum frequency of a vocabulary word."""
    width: PositiveInt = 200
    """Embedding dimension."""
    glove: str | None = None
    """Initialize from this GloVe text file, whose dimension must equal `width`."""
    pretrained: str | None = None
    """Initialize from this model's embedding table, reduced to `width` principal components."""
    frozen: bool = False
    """Exclude the embeddings from training."""

    @model_validator(mode="after")
    def _check_vector_source(self) -> Self:
        if self.glove and self.pretrained:
            raise ValueError("`glove` and `pretrained` are mutually exclusive; set one of them to null")
        return self


class GruConfig(Section):
    words: WordsConfig = WordsConfig()
    """Vocabulary and embeddings."""
    hidden: int = Field(256, gt=0, multiple_of=2)
    """Hidden size of the decoder; each direction of the encoder has half."""
    dropout: Share = 0.2
    """Dropout rate on embeddings and before the output layer."""
    copy_words: bool = True
    """Enable the copy mechanism (Eqs. 8 and 9)."""
    max_source_words: PositiveInt = 400
    """Longer sources are truncated."""
    max_summary_words: PositiveInt = 128
    """Longer references are truncated for training."""


class MemSumStageConfig(StageConfig):
    epochs: PositiveInt = 10
    """Passes over the training split."""
    batch_size: PositiveInt = 16
    """Documents per update, summed over all processes."""
    lr: PositiveFloat = 1e-4
    """Adam's peak learning rate."""
    schedule: Schedule = "constant"
    """Learning rate schedule after the warm-up."""
    warmup: NonNegativeInt | Share = 0
    """Warm-up steps, or their fraction of the stage's steps."""
    adam_epsilon: PositiveFloat = 1e-8
    """Adam's epsilon."""
    weight_decay: NonNegativeFloat = 1e-6
    """Adam's L2 penalty."""
    clip_norm: PositiveFloat | None = None
    """Maximum gradient norm."""
    average: Share | None = 0.999
    """Decay of an exponential moving average of the weights. If set, the average is validated and saved."""


class MemSumConfig(Section):
    words: WordsConfig = WordsConfig()
    """Vocabulary and embeddings. `words.width` is also the hidden size."""
    heads: PositiveInt = 8
    """Number of heads in attention and pooling."""
    feed_forward: PositiveInt = 1024
    """Feed-forward dimension of a history layer."""
    history_layers: PositiveInt = 3
    """Layers of the extraction history encoder."""
    dropout: Share = 0.1
    """Dropout rate in the history encoder and the output heads."""
    max_sentences: PositiveInt = 500
    """Sentences beyond this count are not encoded, and rank last."""
    max_sentence_words: int = Field(100, ge=2)
    """Longer sentences are truncated; the count includes the end token."""
    max_extracted: PositiveInt = 7
    """Maximum number of sentences extracted under MemSum's stopping rule."""
    stop_threshold: float = Field(0.6, gt=0, le=1)
    """Extraction stops when the stop probability exceeds this value."""
    train: MemSumStageConfig = MemSumStageConfig()
    """The reward-weighted training stage."""

    @model_validator(mode="after")
    def _check_head_count(self) -> Self:
        if self.words.width % self.heads:
            raise ValueError(f"words.width {self.words.width} is not a multiple of heads {self.heads}")
        return self


class Config(schema.Config):
    extractor: Extraction | None = Extraction()
    """Ranks and selects sentences; `null` leaves the abstractor unmasked."""
    abstractor: Literal["transformer", "gru"] | None = "transformer"
    """`transformer` is configured by `model`. `null` makes the extract the summary."""
    mask: MaskConfig = MaskConfig()
    """How the selection is applied to the abstractor."""
    gru: GruConfig = GruConfig()
    """Used by `abstractor: gru`."""
    memsum: MemSumConfig = MemSumConfig()
    """Used by the `memsum` extractor."""

    @model_validator(mode="after")
    def _check_components(self) -> Self:
        if not self.extractor and not self.abstractor:
            raise ValueError("extractor and abstractor are both null; set at least one")
        for glove in filter(None, (self.gru.words.glove, self.memsum.words.glove)):
            if not Path(glove).expanduser().is_file():
                raise ValueError(f"GloVe file not found: {glove}")
        return self

    @property
    def starting_model_name(self) -> str | None:
        return self.model.name if self.abstractor == "transformer" else None
