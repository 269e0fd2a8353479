"""The `model` section."""

from typing import Self

from pydantic import Field, PositiveFloat, PositiveInt, field_validator, model_validator

from sumlab.base.section import Section, Share

SCRATCH = "scratch"
SOURCE_PLACEHOLDER = "{source}"


class LoraConfig(Section):
    rank: PositiveInt = 8
    """Rank of each adapter."""
    alpha: PositiveFloat = 16
    """Adapters are scaled by alpha / rank."""


class ScratchConfig(Section):
    vocabulary: int = Field(8000, ge=260)
    """Size of the byte-pair vocabulary, which is learned from the training split."""
    width: PositiveInt = 256
    """Size of the hidden states."""
    layers: PositiveInt = 3
    """Layers in the encoder, and in the decoder."""
    heads: PositiveInt = 4
    """Attention heads."""

    @model_validator(mode="after")
    def _check_heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width {self.width} is not a multiple of heads {self.heads}")
        return self


class ModelConfig(Section):
    name: str = "facebook/bart-base"
    """A Hub name, a model directory, a finished run, or `scratch` for a new Transformer."""
    prefix: str | None = None
    """Text put before every source. By default, the checkpoint's own, such as T5's `"summarize: "`."""
    prompt: str | None = None
    """A decoder-only model's instruction, with `{source}` for the source. By default, a request for a summary."""
    chat_template: bool = True
    """Put `prompt` in the tokenizer's chat template, if it has one."""
    source_language: str | None = None
    """The sources' language code for a multilingual model, such as mBART's `de_DE`. By default, the tokenizer's."""
    summary_language: str | None = None
    """The summaries' language code. By default, `source_language`, or else the checkpoint's."""
    max_source_tokens: int | None = Field(None, ge=4)
    """Longer sources are truncated; a prompt counts towards this. By default, the model's own limit."""
    max_summary_tokens: int | None = Field(None, ge=4)
    """Longer references are truncated for training. By default, the model's own limit."""
    dropout: Share | None = None
    """Replaces each of the model's dropout rates."""
    lora: LoraConfig | None = None
    """Train low-rank adapters only. Needs `sumlab[lora]`."""
    scratch: ScratchConfig = ScratchConfig()
    """The sizes used by `name: scratch`."""

    @field_validator("prompt")
    @classmethod
    def _check_placeholder(cls, prompt: str | None) -> str | None:
        if prompt is not None and prompt.count(SOURCE_PLACEHOLDER) != 1:
            raise ValueError(f"must contain {SOURCE_PLACEHOLDER} exactly once")
        return prompt
