"""The stages of a system that fine-tunes a summarizer."""

from collections.abc import Callable
from typing import Any

import torch

from sumlab.data.examples import Split
from sumlab.models.loading import load_starting_model
from sumlab.models.summarizer import Summarizer
from sumlab.runs.run import Run
from sumlab.train.objective import Objective
from sumlab_baselines.config import STAGE_NAME, BaselineConfig


def train_summarizer[Config: BaselineConfig](
    run: Run[Config],
    create_objective: Callable[[Summarizer, Split, Config], Objective[Any]],
    check_model: Callable[[Summarizer], object] | None = None,
) -> Summarizer:
    """Run `likelihood`, test the baseline, and run `finetuning`. `check_model` may raise before any training."""
    config, split = run.config, run.splits["train"]
    model = load_starting_model(config, split)
    if check_model:
        check_model(model)
    run.train_likelihood(model)
    run.test_baseline(model)
    torch.manual_seed(config.seed)  # an objective's new weights must not depend on whether `likelihood` was cached
    run.train(STAGE_NAME, create_objective(model, split, config), config.finetuning)
    return model
