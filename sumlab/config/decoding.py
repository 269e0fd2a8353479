"""The `decoding` section, and the sections that configure candidates."""

from typing import Any, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from sumlab.base.section import Section


class StrategyConfig(Section):
    """The keys that choose between beam search, diverse beam search and sampling."""

    diversity_penalty: NonNegativeFloat = 0
    """What a token costs for each earlier beam group that took it at the same step. 0 is plain beam search."""
    do_sample: bool = False
    """Sample each token in place of searching."""
    temperature: PositiveFloat = 1
    """With `do_sample`, logits are divided by this."""
    top_k: NonNegativeInt = 0
    """With `do_sample`, only this many of the likeliest tokens are drawn from; 0 is all."""
    top_p: float = Field(1, gt=0, le=1)
    """With `do_sample`, only the likeliest tokens whose probabilities sum to this are drawn from."""

    @model_validator(mode="after")
    def _check_one_strategy(self) -> Self:
        if self.do_sample and self.diversity_penalty:
            raise ValueError("diversity_penalty is for beam search; set it to 0, or set do_sample to false")
        return self


class DecodingConfig(StrategyConfig):
    beams: PositiveInt = 4
    """Beam width; 1 is greedy."""
    beam_groups: PositiveInt | None = None
    """With a `diversity_penalty`, the number of groups that the beams form. By default, one for each beam."""
    min_length: NonNegativeInt = 0
    """Fewest tokens, counted as transformers counts them."""
    max_length: int = Field(64, ge=2)
    """Most tokens, the decoder's start token included."""
    length_penalty: float = 1.0
    """A finished hypothesis scores its log-probability over length to this power."""
    length_offset: NonNegativeFloat = 0
    """That length is `(length + length_offset) / (1 + length_offset)`. 5 gives GNMT's penalty."""
    no_repeat_ngram: NonNegativeInt = 3
    """No n-gram of this size occurs twice; 0 turns this off."""
    early_stopping: bool = True
    """Stop as soon as `beams` hypotheses have ended."""
    seed: NonNegativeInt = 0
    """With `do_sample`, a document's samples depend on this and on its text, and on nothing else."""
    strategy: str | None = None
    """Your own `SearchStrategy`, as `module:Class`. By default, `do_sample` chooses sampling or beam search."""

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if self.min_length > self.max_length:
            raise ValueError(f"min_length {self.min_length} is above max_length {self.max_length}")
        if self.beams % self.group_count:
            raise ValueError(f"beams {self.beams} is not a multiple of beam_groups {self.beam_groups}")
        return self

    @property
    def group_count(self) -> int:
        return (self.beam_groups or self.beams) if self.diversity_penalty else 1

    def compute_length_divisor(self, length: Any) -> Any:
        """The divisor of a hypothesis's log-probability. `length` is a number or a tensor."""
        return ((length + self.length_offset) / (1 + self.length_offset)) ** self.length_penalty


class CandidatesConfig(StrategyConfig):
    count: int = Field(8, ge=2)
    """Candidates per document."""

    def apply_to(self, decoding: DecodingConfig) -> DecodingConfig:
        """`decoding`'s lengths and constraints, with this section's strategy and `count` hypotheses."""
        return decoding.model_copy(
            update=self.model_dump(exclude={"count"}) | {"beams": self.count, "beam_groups": None}
        )


class MbrCandidatesConfig(CandidatesConfig):
    count: int = Field(16, ge=2)
    """Candidates per document."""
    do_sample: bool = True
    """Sample each token in place of searching."""
    top_k: NonNegativeInt = 50
    """With `do_sample`, only this many of the likeliest tokens are drawn from; 0 is all."""


class MbrConfig(Section):
    utility: str = "rouge"
    """The scorer that compares two candidates: any that `contrastive.scorer` takes."""
    candidates: MbrCandidatesConfig = MbrCandidatesConfig()
    """How candidates are generated. Their lengths follow `decoding`."""
