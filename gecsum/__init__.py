"""GECSum: the model generates candidates, scores them itself, and learns to rank them. This imports only torch."""

from gecsum.losses import (
    gecsum_loss,
    listmle_loss,
    ranking_loss,
    sequence_scores,
    slic_margin_loss,
    slic_rank_loss,
)
from gecsum.policy_losses import dpo_loss, group_advantages, policy_gradient_loss

__all__ = [
    "dpo_loss",
    "gecsum_loss",
    "group_advantages",
    "listmle_loss",
    "policy_gradient_loss",
    "ranking_loss",
    "sequence_scores",
    "slic_margin_loss",
    "slic_rank_loss",
]
