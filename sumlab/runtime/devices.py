"""Device, precision and token budgets for a `MachineConfig`."""

import os
from typing import Any

import torch
from torch import Tensor

from sumlab.base.errors import UserError
from sumlab.config.machine import MachineConfig

MIN_CPU_BFLOAT16_PARAMETERS = 50_000_000  # a smaller model spends less of its time in matrix products


def select_device(machine: MachineConfig) -> torch.device:
    if machine.device == "cuda" and not torch.cuda.is_available():
        raise UserError("machine.device is cuda, but PyTorch finds no CUDA device")
    if machine.precision == "int8" and machine.device != "cpu" and torch.cuda.is_available():
        raise UserError("machine.precision is int8, which runs only on a CPU; set machine.device to cpu")
    if machine.device == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    index, gpu_count = int(os.environ.get("LOCAL_RANK", torch.cuda.current_device())), torch.cuda.device_count()
    if index >= gpu_count:
        raise UserError(f"this node has more processes than GPUs; pass --nproc-per-node {gpu_count} to torchrun")
    return torch.device("cuda", index)


def uses_bfloat16(machine: MachineConfig, device: torch.device) -> bool:
    if machine.precision == "auto":
        return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return machine.precision == "bfloat16"


def trains_in_bfloat16(machine: MachineConfig, device: torch.device, parameter_count: int) -> bool:
    """On a CPU, `auto` takes bfloat16 for gradients only, so that a run's predictions equal `summarize`'s."""
    if machine.precision == "auto" and device.type == "cpu":
        return parameter_count >= MIN_CPU_BFLOAT16_PARAMETERS and has_cpu_bfloat16()
    return uses_bfloat16(machine, device)


def has_cpu_bfloat16() -> bool:
    return any(map(torch.cpu.get_capabilities().get, ["avx512_bf16", "amx_bf16"]))


def get_train_token_budget(machine: MachineConfig, device: torch.device) -> int:
    return machine.train_tokens or _get_memory_bytes(device) // 2**22


def get_search_token_budget(machine: MachineConfig, device: torch.device) -> int:
    return machine.search_tokens or _get_memory_bytes(device) // 2**18 // (4 if device.type == "cpu" else 1)


def _get_memory_bytes(device: torch.device) -> int:
    """Return the memory that the default budgets assume. For a CPU it is fixed: larger batches are no faster."""
    return torch.cuda.get_device_properties(device).total_memory if device.type == "cuda" else 16 * 2**30


def to_device(values: Any, device: torch.device) -> Tensor:
    """Copy an array or a list to `device` without synchronizing the host."""
    tensor = torch.as_tensor(values)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def promote_to_float32(tensor: Tensor) -> Tensor:
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))
