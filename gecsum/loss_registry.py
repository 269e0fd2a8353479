"""The losses that `contrastive.loss` names, and the inputs that each one asks for."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING

from torch import Tensor

from gecsum import losses, policy_losses
from sumlab.base.plugins import resolve_plugin

if TYPE_CHECKING:  # that module imports this one
    from gecsum.config import ContrastiveConfig

# After the `[batch, k]` scores, a loss receives those of these that it has a parameter for.
OPTIONAL_INPUTS = ("qualities", "advantages", "token_log_probs", "ref_log_probs", "mask")


def _compute_policy_gradient(
    scores: Tensor, token_log_probs: Tensor, mask: Tensor, advantages: Tensor, average: policy_losses.Average
) -> Tensor:
    return policy_losses.policy_gradient_loss(token_log_probs, mask, advantages, average=average)


def _compute_dpo(
    scores: Tensor, qualities: Tensor, token_log_probs: Tensor, ref_log_probs: Tensor, beta: float
) -> Tensor:
    return policy_losses.dpo_loss(token_log_probs.sum(2), ref_log_probs.sum(2), beta, qualities)


class CandidateLoss:
    """The configured loss. It returns a mean over the batch's documents, or if `averages_tokens` over their tokens."""

    def __init__(self, config: ContrastiveConfig) -> None:
        built_in: dict[str, Callable[..., Tensor]] = {
            "margin": partial(losses.ranking_loss, margin=config.margin, reduction=config.reduction),
            "slic_rank": partial(losses.slic_rank_loss, margin=config.margin),
            "slic_margin": partial(losses.slic_margin_loss, margin=config.margin),
            "listmle": losses.listmle_loss,
            "policy_gradient": partial(_compute_policy_gradient, average=config.loss_average),
            "dpo": partial(_compute_dpo, beta=config.dpo_beta),
        }
        self.function = resolve_plugin(config.loss, built_in)
        self.averages_tokens = config.loss == "policy_gradient" and config.loss_average == "token"
        _, *parameters = inspect.signature(getattr(self.function, "forward", self.function)).parameters.values()
        names = {"qualities" if parameter.kind is parameter.VAR_KEYWORD else parameter.name for parameter in parameters}
        self.input_names = [name for name in OPTIONAL_INPUTS if name in names]

    def __call__(self, scores: Tensor, inputs: Mapping[str, Tensor]) -> Tensor:
        return self.function(scores, **{name: inputs[name] for name in self.input_names})
