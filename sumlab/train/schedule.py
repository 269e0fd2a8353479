"""The learning rate."""

import math
from collections.abc import Callable

from sumlab.config.stage import StageConfig

type RateSchedule = Callable[[int, int], float]  # `learning_rate` without its first parameter


def learning_rate(stage: StageConfig, step: int, steps: int) -> float:
    """The rate of update `step`, from 1 to `steps`. It rises linearly to `stage.lr` over the warm-up."""
    warmup = max(1, stage.warmup if stage.warmup >= 1 else round(stage.warmup * steps))
    if step <= warmup:
        return stage.lr * step / warmup
    remaining_share = (steps + 1 - step) / (steps + 1 - warmup)
    decay = {
        "inverse_sqrt": (warmup / step) ** 0.5,
        "linear": remaining_share,
        "cosine": (1 - math.cos(math.pi * remaining_share)) / 2,
        "constant": 1,
    }
    return stage.lr * decay[stage.schedule]
