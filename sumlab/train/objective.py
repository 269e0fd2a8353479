"""The interface between the training loop and a loss."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from sumlab.config.stage import StageConfig
from sumlab.models.system import System
from sumlab.train.schedule import RateSchedule, learning_rate


class Objective[Item](nn.Module, ABC):
    """The loss is the sum over `weights` of `weight * sum / count`, with sums and counts over the whole batch.

    So it does not depend on how a batch is divided between processes and micro-batches.
    """

    model: System
    weights: dict[str, float]  # any other term that `forward` returns is only logged
    pass_count: int
    pass_size: int
    passes_per_validation: int = 1  # applies if the stage's `validate_every` is unset

    @abstractmethod
    def prepare_examples(self, pass_index: int, directory: Path) -> Sequence[Item]:
        """The `pass_size` examples of a pass, identical on every process.

        A resumed run calls this with the checkpoint's weights, and `directory` holds what `save_state` wrote.
        """

    def save_state(self, pass_index: int, directory: Path) -> None:
        """Atomically write what `prepare_examples(pass_index)` cannot recompute from the current weights.

        Called on the main process before each checkpoint; a run resumes from it at `pass_index`, which has not been
        prepared yet if the checkpoint lies between passes. The previous checkpoint's files must stay valid.
        """

    def prune_state(self, pass_index: int, directory: Path) -> None:
        """Delete the files that no pass from `pass_index` on reads. Called on the main process after a checkpoint."""

    @abstractmethod
    def count_tokens(self, item: Item) -> int:
        """The approximate token count, used to form micro-batches."""

    @abstractmethod
    def get_denominators(self, batch: Sequence[Item]) -> dict[str, int]:
        """The divisor of each term's sum, for the global batch."""

    @abstractmethod
    def forward(self, batch: Sequence[Item]) -> dict[str, Tensor]:
        """Each term, summed over the batch."""

    @abstractmethod
    def get_settings(self) -> Any:
        """JSON-like values that determine the result, apart from the model, the stage's config and source code."""

    def get_rate_schedules(self, stage: StageConfig) -> dict[str, RateSchedule]:
        """A schedule by prefix of weight names. The longest matching prefix applies, and "" must be among them."""
        return {"": partial(learning_rate, stage)}

    def get_plugins(self) -> Sequence[Callable[..., Any]]:
        """The scorers, losses and other callables whose source code determines the result."""
        return ()
