"""The interface of every system, extractive or abstractive."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import torch
import xxhash
from torch import Tensor, nn

from sumlab.base.errors import UserError
from sumlab.base.files import compute_digest
from sumlab.config.machine import MachineConfig
from sumlab.data.examples import Split
from sumlab.runtime.devices import select_device, trains_in_bfloat16, uses_bfloat16
from sumlab.shards import Row


class System(nn.Module, ABC):
    identifier: str  # names the kind of system in stored keys, so that renaming a class changes none
    machine = MachineConfig()

    @abstractmethod
    def summarize(self, texts: Sequence[str], **options: Any) -> list[str]:
        """A summary of each text."""

    @abstractmethod
    def predict(self, split: Split, cache: Path) -> Sequence[Row]:
        """A row with a "prediction" for each example, computed by all processes together and cached."""

    @abstractmethod
    def get_settings(self) -> dict[str, Any]:
        """JSON-like values that determine outputs and gradients, apart from the weights."""

    @abstractmethod
    def save(self, directory: str | Path) -> None:
        """Write a directory that `sumlab.load` opens."""

    def get_plugins(self) -> list[Any]:
        """The objects whose source code determines the outputs."""
        return [self]

    def get_named_weights(self) -> dict[str, nn.Parameter]:
        """Every parameter under its name in checkpoints, which is part of the stored format."""
        return dict(self.named_parameters())

    @property
    def device(self) -> torch.device:
        return next((parameter.device for parameter in self.parameters()), torch.device("cpu"))

    def move_to_device(self, machine: MachineConfig) -> Self:
        for module in self.modules():
            if hasattr(module, "machine"):
                module.machine = machine  # type: ignore[assignment]
        return self.to(select_device(machine))

    def copy_frozen(self) -> Self:
        """A copy without gradients, for comparison with this system in training. So it never uses int8."""
        frozen = copy.deepcopy(self).requires_grad_(False)
        if self.machine.precision == "int8":
            frozen.move_to_device(self.machine.model_copy(update={"precision": "float32"}))
        return frozen

    def has_bfloat16_gradients(self) -> bool:
        return trains_in_bfloat16(self.machine, self.device, sum(weight.numel() for weight in self.parameters()))

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=uses_bfloat16(self.machine, self.device))

    @contextmanager
    def disable_dropout(self) -> Iterator[None]:
        modes = {module: module.training for module in self.modules()}
        self.eval()
        try:
            yield
        finally:
            for module, is_training in modes.items():
                module.training = is_training

    @contextmanager
    def inference_mode(self) -> Iterator[None]:
        """No dropout and no gradient, whatever mode the system is in."""
        with self.disable_dropout(), torch.no_grad(), self.autocast():
            yield

    def compute_weights_digest(self) -> str:
        weights = {name: compute_tensor_digest(weight) for name, weight in self.get_named_weights().items()}
        return compute_digest(weights, sorted(map(compute_tensor_digest, self.buffers())))

    def compute_fingerprint(self) -> str:
        """A cache key for the system's current weights, settings and arithmetic."""
        arithmetic = [self.device.type, uses_bfloat16(self.machine, self.device), self.machine.precision == "int8"]
        return compute_digest(self.identifier, self.compute_weights_digest(), self.get_settings(), arithmetic)


def prefix_names(prefix: str, weights: Mapping[str, nn.Parameter]) -> dict[str, nn.Parameter]:
    return {f"{prefix}.{name}": weight for name, weight in weights.items()}


def check_texts(texts: Sequence[str]) -> list[str]:
    """A single string would otherwise be summarized character by character."""
    if isinstance(texts, str):
        raise UserError("give a list of texts, such as [text]")
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise UserError(f"text {index} is {text!r}, not a string")
    return list(texts)


def compute_tensor_digest(tensor: Tensor) -> str:
    return xxhash.xxh3_128_hexdigest(tensor.detach().cpu().flatten().view(torch.uint8).numpy().data)
