"""The settings that affect a run's results, and the differences between those of several runs."""

from collections.abc import Mapping, Sequence
from typing import Any

from sumlab.config.loading import flatten_values
from sumlab.runs.directory import RunDirectory
from sumlab.runs.locking import affects_results

Settings = dict[str, Any]  # by dotted key
SEED_KEYS = ("seed", "data.limit.seed")


def select_settings(values: Mapping[str, Any]) -> Settings:
    """Flatten config values, keeping the keys that affect results."""
    return {key: value for key, value in flatten_values(values).items() if affects_results(key)}


def read_settings(run: RunDirectory) -> Settings:
    return select_settings(run.load_config().model_dump())


def find_differences(all_settings: Sequence[Settings]) -> list[Settings]:
    """For each item, the keys that have another value in some other item.

    A section that is null in some items appears as one key, not as each of its keys.
    """

    def differs(key: str, value: Any, other: Settings) -> bool:
        return other[key] != value if key in other else any(name.startswith(f"{key}.") for name in other)

    return [
        {key: value for key, value in settings.items() if any(differs(key, value, other) for other in all_settings)}
        for settings in all_settings
    ]
