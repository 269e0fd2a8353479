"""Sampling with a temperature, top-k and top-p, in transformers' order."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from sumlab.decoding.state import FILL_ID, Hypothesis, SearchState, SearchStrategy, StepOutput, collect_hypotheses
from sumlab.runtime.devices import to_device


@dataclass
class SamplingState(SearchState):
    uniforms: Tensor  # [documents, samples, max_length]: drawn from each document's own seed, in (0, 1]
    log_probs: Tensor  # [documents, samples]: summed over the sampled tokens, at the temperature
    lengths: Tensor  # [documents, samples]: without the start token
    is_active: Tensor  # [documents, samples]

    def get_active_mask(self) -> Tensor:
        return self.is_active


class Sampling(SearchStrategy[SamplingState]):
    """Inverts the cumulative distribution at numbers drawn beforehand, so no sample depends on its batch."""

    def create_state(self, document_seeds: Sequence[int], device: torch.device) -> SamplingState:
        document_indices, tokens, parent_indices = self.create_base_fields(len(document_seeds), device)
        draws = [1 - np.random.default_rng(seed).random(tokens.shape[1:], np.float32) for seed in document_seeds]
        lengths = torch.zeros_like(parent_indices)
        uniforms = to_device(np.stack(draws), device)
        return SamplingState(document_indices, tokens, parent_indices, uniforms, lengths.float(), lengths, lengths == 0)

    def extend_hypotheses(self, state: SamplingState, output: StepOutput) -> None:
        log_probs, token_ids = self._restrict_vocabulary(output.log_probs)
        cumulative = log_probs.softmax(1).cumsum(1)
        row_indices = output.expand_rows(torch.arange(len(log_probs), device=log_probs.device)[:, None])
        cumulative = cumulative[row_indices.squeeze(2)]
        thresholds = state.uniforms[..., output.length, None] * cumulative[..., -1:]
        # A threshold is above 0, so the first entry that reaches it has a probability above 0.
        choices = torch.searchsorted(cumulative, thresholds).clamp_(max=log_probs.shape[1] - 1)
        tokens = (choices if token_ids is None else token_ids[row_indices, choices]).squeeze(2)
        chosen_log_probs = log_probs[row_indices, choices].squeeze(2)

        state.is_active = state.is_active & chosen_log_probs.isfinite()  # the constraints may leave no token
        state.tokens[..., output.length] = tokens
        state.parent_indices = output.canonical_indices
        state.log_probs = state.log_probs + torch.where(state.is_active, chosen_log_probs, 0)
        state.lengths = state.lengths + state.is_active
        state.is_active = state.is_active & ~self.special_tokens.is_eos(tokens)

    def get_hypotheses(self, state: SamplingState) -> list[list[Hypothesis]]:
        """In the order in which they were drawn."""
        positions = torch.arange(state.tokens.shape[2], device=state.tokens.device)
        tokens = state.tokens.masked_fill(positions > state.lengths[..., None], FILL_ID)
        divisors = self.decoding.compute_length_divisor(state.lengths.clamp(min=1))
        return collect_hypotheses(tokens, state.log_probs / divisors)

    def _restrict_vocabulary(self, log_probs: Tensor) -> tuple[Tensor, Tensor | None]:
        """The log-probabilities of the tokens that may be drawn, and their ids; None for all ids in order."""
        decoding, vocabulary_size = self.decoding, log_probs.shape[1]
        if decoding.temperature != 1:
            log_probs = (log_probs / decoding.temperature).log_softmax(1)
        if not decoding.top_k and decoding.top_p == 1:
            return log_probs, None
        log_probs, token_ids = log_probs.topk(min(decoding.top_k or vocabulary_size, vocabulary_size))
        if decoding.top_p < 1:
            probs = log_probs.softmax(1)
            log_probs = log_probs.masked_fill(probs.cumsum(1) - probs >= decoding.top_p, -torch.inf)
        return log_probs, token_ids
