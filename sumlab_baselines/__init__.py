"""The systems that the two papers compare with. Each subpackage is a method. This module imports only torch."""

from sumlab_baselines.losses import (
    compute_consum_loss,
    compute_entailment_loss,
    compute_focus_reward,
    compute_gold_loss,
    compute_qfcl_loss,
    compute_question_reward_loss,
    compute_seqco_loss,
    compute_simcls_loss,
    compute_simmcs_loss,
    compute_soft_sharing_loss,
    compute_summareranker_loss,
    compute_type_reward,
)

__all__ = [
    "compute_consum_loss",
    "compute_entailment_loss",
    "compute_focus_reward",
    "compute_gold_loss",
    "compute_qfcl_loss",
    "compute_question_reward_loss",
    "compute_seqco_loss",
    "compute_simcls_loss",
    "compute_simmcs_loss",
    "compute_soft_sharing_loss",
    "compute_summareranker_loss",
    "compute_type_reward",
]
