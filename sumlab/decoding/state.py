"""The interfaces between the decoding loop, a model and a strategy."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple, Protocol, Self

import torch
from torch import Tensor

from sumlab.config.decoding import DecodingConfig
from sumlab.ops.packing import Packing

FILL_ID = -1  # fills a hypothesis past its last token


@dataclass(frozen=True)
class SpecialTokens:
    decoder_start_id: int  # `FILL_ID` for a decoder-only model, which continues its prompt
    eos_ids: tuple[int, ...]
    pad_id: int
    forced_first_id: int | None = None
    forced_last_id: int | None = None
    banned_ids: tuple[int, ...] = ()

    def is_eos(self, token_ids: Tensor) -> Tensor:
        first_id, *other_ids = self.eos_ids
        matches = token_ids == first_id
        for eos_id in other_ids:
            matches |= token_ids == eos_id
        return matches


class DecoderState(Protocol):
    """A model's state while it decodes a batch of documents."""

    def decode_step(self, tokens: Tensor, parent_indices: Tensor, packing: Packing, /) -> Tensor:
        """Extend hypothesis `parent_indices[d, h]` of the last step by `tokens[d, h]`, for the rows of `packing`.

        Returns the next-token log-probabilities, `[rows, vocabulary]`.
        """

    def select_documents(self, indices: Tensor, /) -> None:
        """Keep the documents at `indices`."""


class Hypothesis(NamedTuple):
    token_ids: list[int]  # without the decoder's start token
    score: float  # the model's log-probability over length ** length_penalty; -inf if no hypothesis was found


class StepOutput(NamedTuple):
    """The model's predictions at one step. Equal hypotheses share a row of `log_probs`."""

    log_probs: Tensor  # [rows, vocabulary], with the constraints applied
    packing: Packing  # between rows and [documents, hypotheses]
    canonical_indices: Tensor  # [documents, hypotheses]: the equal hypothesis that has the row
    length: int  # of the hypotheses so far, the start token included
    is_forced: bool  # the constraints allow one token only

    def expand_rows(self, rows: Tensor) -> Tensor:
        """`[rows, width]` to `[documents, hypotheses, width]`."""
        return self.packing.pad(rows).take_along_dim(self.canonical_indices[..., None], dim=1)


@dataclass
class SearchState(ABC):
    """Every field, a subclass's too, is a tensor whose first axis is the document."""

    document_indices: Tensor  # [documents]: indices into the batch as it was given
    tokens: Tensor  # [documents, hypotheses, max_length]
    parent_indices: Tensor  # [documents, hypotheses]: the decoder state's hypothesis that each one extends

    @abstractmethod
    def get_active_mask(self) -> Tensor:
        """`[documents, hypotheses]`: which hypotheses need another step."""

    def select_documents(self, indices: Tensor) -> Self:
        return type(self)(*(getattr(self, field.name)[indices] for field in fields(self)))


class SearchStrategy[State: SearchState](ABC):
    """Chooses the next tokens of `decoding.beams` hypotheses per document."""

    def __init__(self, decoding: DecodingConfig, special_tokens: SpecialTokens) -> None:
        self.decoding, self.special_tokens = decoding, special_tokens

    @abstractmethod
    def create_state(self, document_seeds: Sequence[int], device: torch.device) -> State:
        """The state before the first step, with one document for each seed."""

    @abstractmethod
    def extend_hypotheses(self, state: State, output: StepOutput) -> None:
        """Write column `output.length` of `state.tokens`, and update the rest of `state`."""

    @abstractmethod
    def get_hypotheses(self, state: State) -> list[list[Hypothesis]]:
        """Each document's finished hypotheses."""

    def create_base_fields(self, document_count: int, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
        """The initial values of `SearchState`'s fields."""
        shape = (document_count, self.decoding.beams)
        tokens = torch.full((*shape, self.decoding.max_length), FILL_ID, device=device)
        tokens[..., 0] = self.special_tokens.decoder_start_id
        return torch.arange(document_count, device=device), tokens, tokens.new_zeros(shape)


def collect_hypotheses(tokens: Tensor, scores: Tensor) -> list[list[Hypothesis]]:
    """tokens: [documents, hypotheses, max_length], from the start token on; scores: [documents, hypotheses]."""
    return [
        [Hypothesis([token for token in row if token != FILL_ID], score) for row, score in zip(*document, strict=True)]
        for document in zip(tokens[..., 1:].tolist(), scores.tolist(), strict=True)
    ]
