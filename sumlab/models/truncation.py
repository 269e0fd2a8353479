"""How much of a split exceeds a model's token limits."""

import math
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean

from sumlab.config.schema import Config
from sumlab.data.examples import Split
from sumlab.models.loading import load_starting_model
from sumlab.models.system import System

MAX_MEASURED_EXAMPLES = 20_000  # a larger split is measured on evenly spaced examples


def measure_truncation(system: System, split: Split, cache: Path) -> dict[str, float]:
    """The share of "sources" and of "references" that are truncated; empty for a system that tokenizes neither.

    Every process must call this.
    """
    preprocessor = getattr(system, "preprocessor", None)
    if preprocessor is None or not split:
        return {}
    stride = math.ceil(len(split) / MAX_MEASURED_EXAMPLES)
    references = [example.summary for example in split[::stride]]
    return {
        "sources": fmean(source.is_truncated for source in preprocessor.tokenize_split(split, cache)[::stride]),
        "references": preprocessor.count_truncated_summaries(references) / len(references),
    }


def measure_truncated_shares(config: Config, splits: Mapping[str, Split]) -> dict[str, float]:
    """The share of each split's sources that `config.model` truncates."""
    model = load_starting_model(config, splits["train"])
    return {name: measure_truncation(model, split, config.cache)["sources"] for name, split in splits.items() if split}
