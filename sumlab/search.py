"""The one decoding loop, for every model and every strategy."""

from collections.abc import Sequence

import torch
from torch import Tensor

from sumlab.config.decoding import DecodingConfig
from sumlab.decoding.constraints import apply_constraints
from sumlab.decoding.registry import create_strategy
from sumlab.decoding.state import DecoderState, Hypothesis, SearchState, SpecialTokens, StepOutput
from sumlab.ops.packing import Packing

GPU_SYNC_INTERVAL = 8  # steps between checks for finished documents; each check synchronizes with the host
COMPACTION_SHARE = 0.25  # compaction copies the cache, so it is deferred until this share of documents has finished


def search(
    decoder_state: DecoderState,
    document_seeds: Sequence[int],
    special_tokens: SpecialTokens,
    decoding: DecodingConfig,
    device: torch.device,
) -> list[list[Hypothesis]]:
    """`decoding.beams` hypotheses for each document. `document_seeds` has an entry per document."""
    strategy = create_strategy(decoding, special_tokens)
    state = strategy.create_state(document_seeds, device)
    results: dict[int, list[Hypothesis]] = {}

    def collect_results(finished: SearchState) -> None:
        results.update(zip(finished.document_indices.tolist(), strategy.get_hypotheses(finished), strict=True))

    for length in range(1, decoding.max_length):
        packing, canonical_indices = _find_distinct_hypotheses(state, length)
        log_probs = decoder_state.decode_step(state.tokens[..., length - 1], state.parent_indices, packing)
        is_forced = apply_constraints(log_probs, packing.pack(state.tokens[..., :length]), special_tokens, decoding)
        strategy.extend_hypotheses(state, StepOutput(log_probs, packing, canonical_indices, length, is_forced))

        if is_host_sync_free(device) or length % GPU_SYNC_INTERVAL == 0:
            is_active = state.get_active_mask().any(1)
            active_count = int(is_active.sum())
            if not active_count:
                break
            if active_count <= (1 - COMPACTION_SHARE) * len(is_active):
                collect_results(state.select_documents(~is_active))
                active_indices = is_active.nonzero().squeeze(1)
                state = state.select_documents(active_indices)
                decoder_state.select_documents(active_indices)
    collect_results(state)
    return [results[index] for index in range(len(document_seeds))]


def is_host_sync_free(device: torch.device) -> bool:
    """Whether the host reads a tensor's values without waiting for queued kernels."""
    return device.type == "cpu"


def _find_distinct_hypotheses(state: SearchState, length: int) -> tuple[Packing, Tensor]:
    """The hypotheses to run the model on, and for each hypothesis the index of the equal one among those."""
    is_active = state.get_active_mask()
    indices = torch.arange(is_active.shape[1], device=is_active.device).expand_as(is_active)
    if not is_host_sync_free(is_active.device):  # redundant rows cost a GPU less than a synchronization
        return Packing(is_active, None), indices
    keys = state.tokens[..., length - 1] * is_active.shape[1] + state.parent_indices
    canonical_indices = ((keys[:, :, None] == keys[:, None]) & is_active[:, None]).byte().argmax(2)
    return Packing.from_mask(is_active & (canonical_indices == indices)), canonical_indices
