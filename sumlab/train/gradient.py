"""The gradient of one batch, independent of its division into ranks and micro-batches."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor

from sumlab.data.batches import batch_by_token_budget
from sumlab.runtime import distributed
from sumlab.runtime.devices import get_train_token_budget
from sumlab.train.objective import Objective
from sumlab.train.parallelism import Parallelism


class GradientAccumulator:
    def __init__(self, objective: Objective[Any], parallelism: Parallelism | None = None) -> None:
        self.objective, self.uses_autocast = objective, objective.model.has_bfloat16_gradients()
        self.wrapped_objective = (parallelism or Parallelism(objective.model)).wrap_objective(objective)

    def accumulate(self, batch: Sequence[Any]) -> dict[str, Tensor]:
        """Add the batch's gradient to the model's, and return this rank's contribution to each term's mean."""
        objective, model, world_size = self.objective, self.objective.model, distributed.get_world_size()
        denominators = objective.get_denominators(batch)
        local_items = sorted(batch, key=objective.count_tokens)[distributed.get_rank() :: world_size]
        # A rank with no example must still join DDP's all-reduce, so it runs one example at weight 0.
        local_items, scale = (local_items, 1) if local_items else (list(batch[:1]), 0)
        micro_batches = batch_by_token_budget(
            [*map(objective.count_tokens, local_items)], get_train_token_budget(model.machine, model.device)
        )

        defer_sync: Any = getattr(self.wrapped_objective, "no_sync", nullcontext)
        means: dict[str, Tensor] = defaultdict(lambda: torch.zeros((), device=model.device))
        for indices in micro_batches:
            with nullcontext() if indices is micro_batches[-1] else defer_sync():
                with torch.autocast(model.device.type, torch.bfloat16, enabled=self.uses_autocast):
                    sums = self.wrapped_objective([local_items[index] for index in indices])
                terms = {name: scale * total / max(denominators[name], 1) for name, total in sums.items()}
                terms["loss"] = torch.stack([weight * terms[name] for name, weight in objective.weights.items()]).sum()
                (terms["loss"] * world_size).backward()  # the reduction is a mean over ranks, and this needs their sum
            for name, term in terms.items():
                means[name] += term.detach()
        return means
