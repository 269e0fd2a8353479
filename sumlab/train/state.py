"""The master weights, their moving average and the optimizer state."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
lazy from transformers.optimization import Adafactor

from sumlab.base.errors import UserError
from sumlab.config.stage import StageConfig
from sumlab.models.system import System
from sumlab.train.checkpoints import list_tensors, load_tensors, read_checkpoint_metadata
from sumlab.train.parallelism import Parallelism

OPTIMIZER_PREFIX = "adam"  # of tensor names in format 1, and so of every optimizer's


class TrainingState:
    """Every rank must call every method. A weight is in the parameter group of its name's longest prefix."""

    def __init__(
        self, model: System, stage: StageConfig, parallelism: Parallelism | None = None, prefixes: Iterable[str] = ("",)
    ) -> None:
        self.model, self.stage, self.step = model, stage, 0
        self.parallelism = parallelism or Parallelism(model)
        self.weights = self.parallelism.master_weights
        groups: dict[str, dict[str, Tensor]] = {prefix: {} for prefix in prefixes}
        for name, weight in self.weights.items():
            groups[max(filter(name.startswith, groups), key=len)][name] = weight
        self.optimizer_names = [name for group in groups.values() for name in group]  # in the optimizer's order
        self.optimizer = create_optimizer(
            [{"params": [*group.values()], "prefix": prefix} for prefix, group in groups.items()], stage
        )
        self.average = {name: weight.detach().clone() for name, weight in self.weights.items() if stage.average}

    def update(self, rate: float | Mapping[str, float]) -> Tensor:
        """Apply the gradient at `rate`, which may be by prefix, clear it, and return its norm before clipping."""
        self.parallelism.reduce_gradients()
        gradients = [weight.grad for weight in self.weights.values() if weight.grad is not None]
        norm = torch.nn.utils.get_total_norm(gradients, foreach=True)
        norm = norm.full_tensor() if hasattr(norm, "full_tensor") else norm
        if self.stage.clip_norm:
            torch.nn.utils.clip_grads_with_norm_(self.weights.values(), self.stage.clip_norm, norm, foreach=True)
        for group in self.optimizer.param_groups:
            group["lr"] = rate[group["prefix"]] if isinstance(rate, Mapping) else rate
        self.optimizer.step()
        self.optimizer.zero_grad()
        self.parallelism.update_model()
        self.step += 1
        if self.stage.average:
            decay = min(
                self.stage.average, self.step / (self.step + 9)
            )  # a low early decay forgets the initial weights
            weights = [weight.detach() for weight in self.weights.values()]
            torch._foreach_lerp_(list(self.average.values()), weights, 1 - decay)
        return norm

    @contextmanager
    def use_average(self) -> Iterator[None]:
        """Substitute the moving average, if any, for the weights."""
        self._swap_average()
        yield
        self._swap_average()

    def save(self, path: Path) -> None:
        tensors = {f"weight/{name}": weight.detach() for name, weight in self.weights.items()}
        tensors |= {f"average/{name}": average for name, average in self.average.items()}
        for name, weight in self.weights.items():
            for kind, value in self.optimizer.state.get(weight, {}).items():
                tensors[f"{OPTIMIZER_PREFIX}/{name}/{kind}"] = torch.as_tensor(value)
        self.parallelism.save_checkpoint(path, tensors, self.step)

    def load(self, path: Path) -> None:
        """Read a checkpoint that any number of processes wrote, with either parallelism."""
        stored = list_tensors(path)
        # Format 1 trained some weights that are frozen now.
        weights = {
            name: weight for name, weight in self.model.get_named_weights().items() if f"weight/{name}" in stored
        }
        targets = {f"weight/{name}": weight.detach() for name, weight in {**weights, **self.weights}.items()}
        targets |= {f"average/{name}": average for name, average in self.average.items()}
        for key, target in targets.items():
            if key not in stored or stored[key].shape != target.shape:
                raise UserError(f"{path} does not match the model at the tensor {key}")

        indices = {f"{OPTIMIZER_PREFIX}/{name}": index for index, name in enumerate(self.optimizer_names)}
        parameters = [self.weights[name] for name in self.optimizer_names]
        optimizer_state: dict[int, dict[str, Tensor]] = {}
        for key, template in stored.items():
            owner, _, kind = key.rpartition("/")
            if (index := indices.get(owner)) is not None:
                weight = parameters[index]
                is_elementwise = kind != "step" and template.shape == weight.shape
                targets[key] = torch.empty_like(weight) if is_elementwise else torch.empty_like(template, device="cpu")
                optimizer_state.setdefault(index, {})[kind] = targets[key]
        load_tensors(targets, path)
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": optimizer_state})
        self.parallelism.update_model()
        self.step = int(read_checkpoint_metadata(path)["step"])

    @torch.no_grad()
    def _swap_average(self) -> None:
        for name, average in self.average.items():
            self.average[name] = self.weights[name].clone()
            self.weights[name].copy_(average)
        if self.average:
            self.parallelism.update_model()


def create_optimizer(groups: list[dict[str, Any]], stage: StageConfig) -> torch.optim.Optimizer:
    if stage.optimizer == "adafactor":
        # As transformers' Trainer sets it up. torch's Adafactor always scales the rate by each weight's RMS.
        return Adafactor(groups, stage.lr, weight_decay=stage.weight_decay, scale_parameter=False, relative_step=False)
    optimizer_class = torch.optim.AdamW if stage.optimizer == "adamw" else torch.optim.Adam
    return optimizer_class(groups, stage.lr, eps=stage.adam_epsilon, weight_decay=stage.weight_decay, fused=True)
