"""Beam search. Greedy search is one beam, and plain beam search is diverse beam search with one group."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from sumlab.decoding.state import FILL_ID, Hypothesis, SearchState, SearchStrategy, StepOutput, collect_hypotheses


@dataclass
class BeamState(SearchState):
    scores: Tensor  # [documents, groups, width]: summed log-probabilities less diversity penalties, best first
    log_probs: Tensor  # [documents, groups, width]: the same without the penalties
    finished_tokens: Tensor  # [documents, groups, width, max_length]
    finished_scores: Tensor  # [documents, groups, width]: `scores` with the length penalty, best first
    finished_log_probs: Tensor  # [documents, groups, width]: `log_probs` with the length penalty
    is_group_done: Tensor  # [documents, groups]

    def get_active_mask(self) -> Tensor:
        return (self.scores.isfinite() & ~self.is_group_done[..., None]).flatten(1)


class Continuations(NamedTuple):
    """Each is `[documents, groups, continuations]`, best first."""

    scores: Tensor
    log_probs: Tensor
    tokens: Tensor
    beam_indices: Tensor


class BeamSearch(SearchStrategy[BeamState]):
    def create_state(self, document_seeds: Sequence[int], device: torch.device) -> BeamState:
        document_indices, tokens, parent_indices = self.create_base_fields(len(document_seeds), device)
        grouped_tokens = tokens.unflatten(1, (self.decoding.group_count, -1))
        no_scores = torch.full(grouped_tokens.shape[:3], -torch.inf, device=device)
        scores = no_scores.clone()
        scores[..., 0] = 0
        is_group_done = torch.zeros(scores.shape[:2], dtype=torch.bool, device=device)
        return BeamState(
            document_indices,
            tokens,
            parent_indices,
            scores,
            scores,
            grouped_tokens,
            no_scores,
            no_scores,
            is_group_done,
        )

    def extend_hypotheses(self, state: BeamState, output: StepOutput) -> None:
        """Move the continuations that end into their group's pool, and keep the best of the rest as beams."""
        scores, log_probs, tokens, beam_indices = self._rank_continuations(state, output)
        decoding, length, width = self.decoding, output.length, state.scores.shape[2]
        scale = decoding.compute_length_divisor(length)
        extended = state.tokens.take_along_dim(beam_indices.flatten(1)[..., None], dim=1).unflatten(1, tokens.shape[1:])
        extended[..., length] = tokens
        is_eos = self.special_tokens.is_eos(tokens)

        is_finished = (is_eos[..., :width] | (length == decoding.max_length - 1)) & ~state.is_group_done[..., None]
        new_scores = torch.where(is_finished, scores[..., :width] / scale, -torch.inf)
        state.finished_scores, kept = torch.cat([state.finished_scores, new_scores], dim=2).topk(width)
        pooled_log_probs = torch.cat([state.finished_log_probs, log_probs[..., :width] / scale], dim=2)
        state.finished_log_probs = pooled_log_probs.gather(2, kept)
        pooled_tokens = torch.cat([state.finished_tokens, extended[:, :, :width]], dim=2)
        state.finished_tokens = pooled_tokens.take_along_dim(kept[..., None], dim=2)

        state.scores, continuing = scores.masked_fill(is_eos, -torch.inf).topk(width)
        state.log_probs = log_probs.gather(2, continuing)
        state.tokens = extended.take_along_dim(continuing[..., None], dim=2).flatten(1, 2)
        state.parent_indices = output.canonical_indices.gather(1, beam_indices.gather(2, continuing).flatten(1))

        worst_scores = state.finished_scores[..., -1]
        state.is_group_done |= worst_scores >= state.scores[..., 0] / scale
        if decoding.early_stopping:
            state.is_group_done |= worst_scores.isfinite()

    def get_hypotheses(self, state: BeamState) -> list[list[Hypothesis]]:
        """In transformers' order, which counts the diversity penalties."""
        scores, order = state.finished_scores.flatten(1).sort(descending=True, stable=True)
        tokens = state.finished_tokens.flatten(1, 2).take_along_dim(order[..., None], dim=1)
        log_probs = state.finished_log_probs.flatten(1).gather(1, order)
        is_missing = scores.isinf()
        return collect_hypotheses(
            tokens.masked_fill(is_missing[..., None], FILL_ID), log_probs.masked_fill(is_missing, -torch.inf)
        )

    def _rank_continuations(self, state: BeamState, output: StepOutput) -> Continuations:
        """Groups choose in order, and a token is penalized for each earlier group's beam that continues with it."""
        document_count, group_count, width = state.scores.shape
        eos_count = len(self.special_tokens.eos_ids)
        # Earlier groups penalize at most (group_count - 1) * width tokens, so these few per beam are enough.
        choice_count = min(group_count * width + eos_count, output.log_probs.shape[1])
        token_log_probs, tokens = map(output.expand_rows, output.log_probs.topk(choice_count))
        scores, log_probs = (
            (sums.flatten(1)[..., None] + token_log_probs).view(document_count, group_count, -1)
            for sums in (state.scores, state.log_probs)
        )
        tokens = tokens.view(document_count, group_count, -1)
        if group_count > 1 and not output.is_forced:
            eos_bias = torch.where(self.special_tokens.is_eos(tokens), -torch.inf, 0)
            for group in range(group_count - 1):
                continuing = (scores[:, group] + eos_bias[:, group]).topk(width).indices
                # As in transformers, a group that is done continues with padding.
                taken = tokens[:, group].gather(1, continuing)
                taken = taken.masked_fill(state.is_group_done[:, group, None], self.special_tokens.pad_id)
                use_counts = (tokens[:, group + 1 :, :, None] == taken[:, None, None]).sum(3)
                scores[:, group + 1 :] -= self.decoding.diversity_penalty * use_counts
        scores, best = scores.topk((1 + eos_count) * width)
        group_offsets = torch.arange(group_count, device=best.device)[:, None] * width
        return Continuations(
            scores, log_probs.gather(2, best), tokens.gather(2, best), group_offsets + best // choice_count
        )
