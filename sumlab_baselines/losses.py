"""The comparison systems' losses and rewards, as tensor functions. They compute in float32 or better.

A mask is true at real tokens. A loss is a mean over the batch, unless its docstring names another divisor.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from gecsum.losses import ranking_loss, sequence_scores
from gecsum.tensors import promote_precision, sum_masked

GoldVariant = Literal["p", "s"]
GOLD_HORIZON = 6  # rewards in each return
GOLD_LOG_REWARD_OFFSET = 10
SIMMCS_RESAMPLE_COUNT = 100
SIMMCS_MARGIN_RANGE = (0.0005, 0.0015)
SIMMCS_SCORE_WEIGHT = 100


class SimMcsLoss(NamedTuple):
    """The published loss is `10 * ranking + 0.1 * absolute + 0.1 * NLL`."""

    ranking: Tensor
    absolute: Tensor


def average_masked(values: Tensor, mask: Tensor) -> Tensor:
    """Return the mean over the last axis where `mask` is true."""
    return sequence_scores(values, mask, length_penalty=1)


def compute_consum_loss(
    reference_log_probs: Tensor,
    reference_mask: Tensor,
    greedy_log_probs: Tensor,
    greedy_mask: Tensor,
    length_penalty: float = 0.8,
    margin: float = 1.5,
) -> Tensor:
    """ConSum (Sun and Li 2021): `NLL + max(0, s(greedy) - s(reference) + margin)`. Tensors are `[batch, tokens]`."""
    reference_scores = sequence_scores(reference_log_probs, reference_mask, length_penalty)
    greedy_scores = sequence_scores(greedy_log_probs, greedy_mask, length_penalty)
    hinge = (greedy_scores - reference_scores + margin).relu()
    return (hinge - average_masked(reference_log_probs, reference_mask)).mean()


def compute_gold_loss(
    log_probs: Tensor,
    old_log_probs: Tensor,
    mle_log_probs: Tensor,
    mask: Tensor,
    variant: GoldVariant = "s",
    min_weight: float = 0.1,
    min_reward: float = 0,
) -> Tensor:
    """GOLD (Pang and He 2021): the mean over all reference tokens of `-max(min_weight, p_old) * Q * log p`.

    Q sums `max(min_reward, r)` over a token and the next five. `r` is `p_mle` for variant "s" and `log p_mle + 10`
    for "p", with `p_mle = 1` past a sequence's end. Tensors are `[batch, tokens]`; only `log_probs` gets a gradient.
    """
    if variant not in ("p", "s"):
        raise ValueError(f"variant must be 'p' or 's', got {variant!r}")
    mask = mask.bool()
    mle_log_probs = functional.pad(torch.where(mask, promote_precision(mle_log_probs), 0), (0, GOLD_HORIZON - 1))
    rewards = mle_log_probs.exp() if variant == "s" else mle_log_probs + GOLD_LOG_REWARD_OFFSET
    returns = rewards.clamp(min=min_reward).unfold(-1, GOLD_HORIZON, 1).sum(-1)
    weights = torch.where(mask, promote_precision(old_log_probs).exp().clamp(min=min_weight) * returns, 0)
    return -sum_masked(weights.detach() * log_probs, mask).sum() / mask.sum().clamp(min=1)


def estimate_simmcs_margins(scores: Tensor, generator: torch.Generator | None = None) -> Tensor:
    """Return `[batch]` margins: the mean gap between adjacent `[batch, k]` scores, with a bootstrap correction."""
    scores, count = promote_precision(scores.detach()), scores.shape[-1]

    def compute_mean_gap(values: Tensor) -> Tensor:
        return (values.amax(-1) - values.amin(-1)) / max(count - 1, 1)

    indices = torch.randint(count, (SIMMCS_RESAMPLE_COUNT, count), generator=generator).to(scores.device)
    quantiles = compute_mean_gap(scores[..., indices]).quantile(scores.new_tensor([0.05, 0.95]), dim=-1)
    return (2 * compute_mean_gap(scores) - quantiles.mean(0)).clamp(*SIMMCS_MARGIN_RANGE)


def compute_simmcs_loss(
    scores: Tensor, qualities: Tensor, negative_scores: Tensor, generator: torch.Generator | None = None
) -> SimMcsLoss:
    """SimMCS (Xie et al. 2023): a ranking loss with estimated margins, and `-logsigmoid(100 * mean(q * s) - s_neg)`.

    scores, qualities: `[batch, k]`, best first, with qualities in [0, 1]. negative_scores: `[batch]`, each of another
    document's reference. `generator`, on the CPU, draws the bootstrap resamples.
    """
    margins: Any = estimate_simmcs_margins(scores, generator)[..., None]
    logits = SIMMCS_SCORE_WEIGHT * (qualities * promote_precision(scores)).mean(-1) - negative_scores
    return SimMcsLoss(ranking_loss(scores, margins, "offsets", qualities), -functional.logsigmoid(logits).mean())


def compute_seqco_loss(attended: Tensor, targets: Tensor, mask: Tensor) -> Tensor:
    """SeqCo (Xu et al. 2022), one direction: the mean over each sequence's tokens of `1 - cos(attended, targets)`.

    attended, targets: `[batch, tokens, width]`; `targets` gets no gradient. mask: `[batch, tokens]`.
    """
    cosines = functional.cosine_similarity(promote_precision(attended), promote_precision(targets.detach()), dim=-1)
    return average_masked(1 - cosines, mask).mean()


def compute_qfcl_loss(
    queries: Tensor,
    keys: Tensor,
    queue: Tensor,
    hard_negatives: Tensor,
    temperature: float = 0.07,
    hard_weight: float = 0.5,
) -> Tensor:
    """QFCL (Zhang et al. 2022), without its NLL: `InfoNCE(queue) + hard_weight * InfoNCE(hard_negatives)`.

    queries: `[batch, queries, width]`; keys: `[batch, width]`; queue: `[size, width]`; hard_negatives:
    `[batch, count, width]`, where `count` may be 0. All are unit vectors; only `queries` gets a gradient.
    """
    queries = promote_precision(queries) / temperature

    def compute_logits(vectors: Tensor) -> Tensor:
        with torch.autocast(queries.device.type, enabled=False):
            return queries @ vectors.detach().to(queries.dtype).mT

    def compute_info_nce(negatives: Tensor) -> Tensor:
        logits = torch.cat([compute_logits(keys[:, None]), compute_logits(negatives)], dim=-1)
        return -logits.log_softmax(-1)[..., 0].mean()

    return compute_info_nce(queue) + hard_weight * compute_info_nce(hard_negatives)


def compute_type_reward(predicted: Tensor, expected: Tensor) -> Tensor:
    """The question-type reward, `[batch]`: the support-weighted F1 over the classes 0 and 1 of `[batch, types]`."""
    predicted, expected = (torch.stack([flags.bool(), ~flags.bool()]) for flags in (predicted, expected))
    support = expected.sum(-1)
    f1_scores = 2 * (predicted & expected).sum(-1) / (predicted.sum(-1) + support).clamp(min=1)
    return (support * f1_scores).sum(0) / expected.shape[-1]


def compute_focus_reward(predicted_words: Sequence[str], expected_words: Sequence[str]) -> float:
    """The question-focus reward: the F1 of two multisets of normalized words, or 0 if either is empty."""
    shared_count = (Counter(predicted_words) & Counter(expected_words)).total()
    return 2 * shared_count / max(len(predicted_words) + len(expected_words), 1)


def compute_self_critical_loss(log_probs: Tensor, advantages: Tensor) -> Tensor:
    """Return the mean of `-advantages * log_probs`, both `[batch]`."""
    return -(advantages.detach() * promote_precision(log_probs)).mean()


def compute_question_reward_loss(
    nll: Tensor, sample_log_probs: Tensor, sample_rewards: Tensor, greedy_rewards: Tensor, policy_weight: float = 0.95
) -> Tensor:
    """Yadav et al. (2021): `(1 - policy_weight) * nll + policy_weight * max(0, the batch's self-critical loss)`.

    `nll` is a scalar. The other tensors are `[batch]`; `sample_log_probs` is normalized by length.
    """
    policy_loss = compute_self_critical_loss(sample_log_probs, sample_rewards - greedy_rewards)
    return (1 - policy_weight) * nll + policy_weight * policy_loss.relu()


def compute_simcls_loss(
    scores: Tensor, reference_scores: Tensor, margin: float = 0.01, qualities: Tensor | None = None
) -> Tensor:
    """SimCLS (Liu and Liu 2021): a ranking loss, plus the mean of `max(0, score - reference_score)`.

    scores: `[batch, k]`, best first; reference_scores: `[batch]`. Given `qualities`, pairs that tie are omitted.
    """
    hinge = (promote_precision(scores) - reference_scores[..., None]).relu()
    return ranking_loss(scores, margin, "offsets", qualities) + hinge.mean()


def compute_summareranker_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """SummaReranker (Ravaut et al. 2022): the mean binary cross-entropy over `[batch, k, metrics]`.

    A label is true if the candidate has its document's maximum of that metric.
    """
    logits = promote_precision(logits)
    return functional.binary_cross_entropy_with_logits(logits, labels.to(logits.dtype))


def compute_entailment_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """MTL-DA (Mrini et al. 2021): the squared distance from `[batch, 2]` logits to the one-hot `[batch]` labels."""
    return (promote_precision(logits) - functional.one_hot(labels.long(), 2)).square().sum(-1).mean()


def compute_soft_sharing_loss(
    first_layers: Sequence[Sequence[Tensor]], second_layers: Sequence[Sequence[Tensor]]
) -> Tensor:
    """MTL-DA's penalty on two decoders, each given as the tensors of its N layers. It has no batch.

    It sums, over layers l from 0, `exp((N - 1 - l) / N) - 1` times the Frobenius norm of each tensor's difference.
    """
    count = len(first_layers)
    norms = [
        math.expm1((count - 1 - index) / count) * torch.linalg.vector_norm(promote_precision(first - second))
        for index, layer_pair in enumerate(zip(first_layers, second_layers, strict=True))
        for first, second in zip(*layer_pair, strict=True)
    ]
    return torch.stack(norms).sum()
