"""How processes divide the training state: replicated (DDP) or sharded (FSDP2)."""

import gc
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
lazy from torch.distributed.device_mesh import init_device_mesh
lazy from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

from sumlab.config.machine import MachineConfig
from sumlab.models.system import System
from sumlab.runtime import distributed
from sumlab.runtime.devices import uses_bfloat16
from sumlab.train.checkpoints import save_sharded_tensors, save_tensors


class Parallelism:
    """DDP, or a single process: each rank has all of the training state, and the optimizer updates the model itself.

    Every rank must call every method.
    """

    def __init__(self, model: System) -> None:
        self.model_weights = {
            name: weight for name, weight in model.get_named_weights().items() if weight.requires_grad
        }
        self.master_weights: Mapping[str, Any] = self.model_weights  # the optimizer's parameters

    def wrap_objective(self, objective: nn.Module) -> nn.Module:
        if distributed.get_world_size() == 1:
            return objective
        return DistributedDataParallel(objective, forward_sync_buffers=False)

    def reduce_gradients(self) -> None:
        """Leave the mean of the ranks' gradients on `master_weights`. DDP has done so in the backward pass."""

    def update_model(self) -> None:
        """Propagate a change of `master_weights` to the model."""

    def gather_weights(self) -> Mapping[str, Tensor]:
        """The complete master weights, on rank 0 at least."""
        return self.master_weights

    def restore_model(self) -> None:
        """Return the model to its form outside training."""

    def get_checkpoint_name(self, step: int) -> str:
        return "latest.safetensors"

    def save_checkpoint(self, path: Path, tensors: Mapping[str, Tensor], step: int) -> None:
        distributed.run_on_main(lambda: save_tensors(path, tensors, step=step))


class ShardedParallelism(Parallelism):
    """FSDP2 shards the master weights, reduced gradients and optimizer state. The model is a gathered compute copy.

    The engine reads weights without calling their modules, and ranks run different numbers of forward passes and
    decoding steps. So the model itself takes part in no collective; each update runs a fixed sequence of them.
    """

    def __init__(self, model: System) -> None:
        super().__init__(model)
        gc.collect()  # FSDP2's reference cycles keep an earlier stage's shards allocated
        mesh = init_device_mesh(model.device.type, (distributed.get_world_size(),))
        self.shards: dict[str, Any] = {}
        for name, weight in self.model_weights.items():
            compute_dtype = torch.bfloat16 if uses_bfloat16(model.machine, model.device) else weight.dtype
            policy = MixedPrecisionPolicy(compute_dtype, reduce_dtype=weight.dtype)
            self.shards[name] = fully_shard(_Shard(weight), mesh=mesh, reshard_after_forward=False, mp_policy=policy)
            weight.data = weight.data.to(compute_dtype)
        self.master_weights = {name: shard.weight for name, shard in self.shards.items()}

    def wrap_objective(self, objective: nn.Module) -> nn.Module:
        return objective

    def reduce_gradients(self) -> None:
        for name, weight in self.model_weights.items():
            self.shards[name](torch.zeros_like(weight) if weight.grad is None else weight.grad).backward()
            weight.grad = None

    @torch.no_grad()
    def update_model(self) -> None:
        for name, shard in self.shards.items():
            shard.unshard()
            self.model_weights[name].copy_(shard.weight)
            shard.reshard()

    def gather_weights(self) -> Mapping[str, Tensor]:
        gathered = ((name, weight.detach().full_tensor()) for name, weight in self.master_weights.items())
        return {name: weight.cpu() for name, weight in gathered if distributed.is_main()}

    def restore_model(self) -> None:
        for name, weight in self.master_weights.items():
            self.model_weights[name].data = weight.detach().full_tensor()

    def get_checkpoint_name(self, step: int) -> str:
        return f"latest-{step}"

    def save_checkpoint(self, path: Path, tensors: Mapping[str, Tensor], step: int) -> None:
        save_sharded_tensors(path, tensors, step=step)


class _Shard(nn.Module):
    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.weight = nn.Parameter(weight.detach())

    def forward(self, gradient: Tensor) -> Tensor:
        """A scalar whose gradient for `weight` is `gradient`, which FSDP2 then reduce-scatters."""
        return (self.weight * gradient).sum()


def create_parallelism(model: System, machine: MachineConfig) -> Parallelism:
    is_sharded = machine.parallelism == "fsdp" and distributed.get_world_size() > 1
    return ShardedParallelism(model) if is_sharded else Parallelism(model)
