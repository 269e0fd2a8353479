"""The tokens that a hypothesis may not take next."""

import torch
from torch import Tensor

from sumlab.config.decoding import DecodingConfig
from sumlab.decoding.state import FILL_ID, SpecialTokens


def apply_constraints(
    log_probs: Tensor, prefixes: Tensor, special_tokens: SpecialTokens, decoding: DecodingConfig
) -> bool:
    """Set disallowed tokens to -inf in place, and return whether one token is forced.

    log_probs: [rows, vocabulary]; prefixes: [rows, length].
    """
    length, order = prefixes.shape[1], decoding.no_repeat_ngram
    forced_id = special_tokens.forced_first_id if length == 1 else None
    if length == decoding.max_length - 1 and special_tokens.forced_last_id is not None:
        forced_id = special_tokens.forced_last_id
    if forced_id is not None:
        log_probs.fill_(-torch.inf)[:, forced_id] = 0
        return True
    if special_tokens.decoder_start_id == FILL_ID:
        prefixes = prefixes[:, 1:]
    if 0 < order <= prefixes.shape[1]:
        ngrams = prefixes.unfold(1, order, 1)
        is_repeat = (ngrams[..., :-1] == prefixes[:, None, prefixes.shape[1] - order + 1 :]).all(2)
        log_probs.scatter_add_(1, ngrams[..., -1], torch.where(is_repeat, -torch.inf, 0).to(log_probs.dtype))
    for token_id in (*special_tokens.banned_ids, *(special_tokens.eos_ids if length < decoding.min_length else ())):
        log_probs[:, token_id] = -torch.inf
    return False
