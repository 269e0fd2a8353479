"""Fast routes: optimized kernels that are compared with a plain implementation before their first use."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import torch
from torch import Tensor

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class FastRoute:
    operation: str
    name: str
    fallback_name: str
    is_supported: Callable[[torch.device], bool]
    compare_with_fallback: Callable[[torch.device], None]  # raises on a mismatch; must not change the RNG state
    errors: dict[torch.device, str | None] = field(default_factory=dict)  # the result of each device's comparison

    def is_enabled(self, device: torch.device) -> bool:
        """Return whether to use this route on `device`. The first call runs the comparison and logs a failure."""
        if not self.is_supported(device):
            return False
        if device not in self.errors:
            self.errors[device] = error = self.find_error(device)
            if error:
                message = "%s: %s failed its check on %s (%s); using %s"
                logger.warning(message, self.operation, self.name, device, error, self.fallback_name)
        return self.errors[device] is None

    def find_error(self, device: torch.device) -> str | None:
        """Run the comparison, and return a one-line description of its failure."""
        # A new thread has none of the caller's thread-local state: grad mode, autocast, checkpoint hooks.
        with ThreadPoolExecutor(1) as executor:
            error = executor.submit(self.compare_with_fallback, device).exception()
        return None if error is None else f"{type(error).__name__}: {error}".splitlines()[0]


def compute_relative_error(actual: Tensor, expected: Tensor) -> float:
    return ((actual.double() - expected.double()).norm() / expected.double().norm()).item()


def check_close(actual: Tensor, expected: Tensor, tolerance: float) -> None:
    if actual.shape != expected.shape:
        raise ValueError(f"shape {tuple(actual.shape)}, expected {tuple(expected.shape)}")
    error = compute_relative_error(actual, expected)
    if not error <= tolerance:  # also true for NaN
        raise ValueError(f"relative error {error:.2g} exceeds {tolerance}")


def create_check_inputs(device: torch.device, dtype: torch.dtype, *shapes: tuple[int, ...]) -> list[Tensor]:
    """Return a normally distributed tensor of each shape, drawn from a private generator."""
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(shape, generator=generator, device="cpu").to(device, dtype) for shape in shapes]
