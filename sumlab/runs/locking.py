"""Exclusive use of a run directory, and the check that it belongs to this config, data and inputs."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from filelock import FileLock, Timeout

from sumlab.base.errors import UserError
from sumlab.base.filenames import (
    BASELINE,
    CANDIDATES,
    CHECKPOINTS,
    CONFIG,
    EXAMPLE_SCORES,
    LOG,
    METRICS,
    PREDICTIONS,
    STAGE_KEY,
)
from sumlab.base.files import TEMPORARY_PATTERN, remove_path, write_text
from sumlab.config.loading import flatten_values
from sumlab.config.schema import Config
from sumlab.config.yaml_text import dump_yaml
from sumlab.data.examples import Split
from sumlab.runs.directory import RunDirectory
from sumlab.runs.environment import create_environment, update_environment
from sumlab.runs.inputs import compute_input_digests

LOCK = ".lock"
# These change the weights and the predictions by rounding at most, so a run may resume with other values.
MUTABLE_KEYS = ("output_dir", "cache_dir", "metrics", "trackers", "machine.")
IMMUTABLE_MACHINE_KEYS = ("machine.precision",)


@contextmanager
def lock_run_directory(config: Config, splits: Mapping[str, Split]) -> Iterator[None]:
    run = RunDirectory(config.run_directory)
    is_ignored = (path.name.startswith(".") or path.resolve() == config.cache.resolve() for path in run.path.glob("*"))
    if not run.is_run and not all(is_ignored):
        raise UserError(
            f"{run.path} holds files and is not a run directory: it has no valid environment.json from sumlab."
            " Choose another output_dir"
        )
    run.path.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(run.path / LOCK).acquire(blocking=False)
    except Timeout:
        raise UserError(f"another run is using {run.path}; wait for it, or choose another output_dir") from None
    with lock:
        if not run.has_results:
            if run.is_run:
                _remove_failed_start(run)
            create_environment(config, splits)  # first, since it marks a run directory
        else:
            check_unchanged(config, splits)
            if not run.finished:
                update_environment(config)
        for parent in ("", f"{BASELINE}/", f"{CHECKPOINTS}/", f"{CHECKPOINTS}/*/"):
            for temporary_path in [*run.path.glob(parent + TEMPORARY_PATTERN)]:
                remove_path(temporary_path)
        if not run.finished:
            write_config(config)
        yield


def write_config(config: Config) -> None:
    write_text(config.run_directory / CONFIG, dump_yaml(config.model_dump()))


def check_unchanged(config: Config, splits: Mapping[str, Split]) -> None:
    run = RunDirectory(config.run_directory)
    changes = describe_changes(run.load_config(), config)
    if not (run.path / PREDICTIONS).exists():
        changes.pop("evaluate_on", None)  # it affects no stage
    differences = [
        *changes.values(),
        *(f"the {name} data differs" for name in list_changed_splits(run, splits)),
        *(f"{key} ({name}) has changed" for key, name in list_changed_inputs(config) if affects_results(key)),
    ]
    if differences:
        raise UserError(
            f"{run.path} holds another run: {differences[0]}. Choose another output_dir, or delete that directory"
        )


def describe_changes(old_config: Config, new_config: Config) -> dict[str, str]:
    """A description of each changed key that affects results."""
    old, new = flatten_values(old_config.model_dump()), flatten_values(new_config.model_dump())
    return {
        key: f"{key} was {json.dumps(old.get(key))} and is now {json.dumps(new.get(key))}"
        for key in old | new
        if old.get(key) != new.get(key) and affects_results(key)
    }


def list_changed_splits(run: RunDirectory, splits: Mapping[str, Split]) -> list[str]:
    stored = run.environment["data"]
    return [name for name, split in splits.items() if stored[name]["hash"] != split.fingerprint]


def list_changed_inputs(config: Config) -> list[tuple[str, str]]:
    """The key and value of each model, file or plug-in whose contents differ from those that the run recorded."""
    stored = RunDirectory(config.run_directory).environment.get("inputs", {})
    return [
        (key, name)
        for key, digests in compute_input_digests(config).items()
        for name, digest in digests.items()
        if stored.get(key, {}).get(name, digest) != digest
    ]


def affects_results(key: str) -> bool:
    return key in IMMUTABLE_MACHINE_KEYS or not key.startswith(MUTABLE_KEYS)


def _remove_failed_start(run: RunDirectory) -> None:
    """Delete what a run wrote before its first checkpoint, and nothing that the user added."""
    stage_directories = [path.parent for path in run.path.glob(f"{CHECKPOINTS}/*/{STAGE_KEY}")]
    baseline_files = [run.path / BASELINE / name for name in (METRICS, EXAMPLE_SCORES, PREDICTIONS)]
    for path in (*stage_directories, *baseline_files, run.path / CANDIDATES, run.path / LOG):
        remove_path(path)
