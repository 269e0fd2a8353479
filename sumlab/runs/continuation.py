"""New runs that start from a finished run's weights."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from sumlab.base.errors import UserError, suggest_name
from sumlab.config.loading import build_config, merge_values, parse_overrides
from sumlab.config.schema import Config
from sumlab.data.examples import Split
from sumlab.runs.directory import RunDirectory
from sumlab.runs.locking import describe_changes, list_changed_inputs, list_changed_splits

# These determine the vocabulary and the frozen weights, which checkpoints do not hold.
INHERITED_SECTIONS = ("method", "seed", "data", "model")


def create_continued_config(run: str | Path, overrides: Sequence[str], stage: str | None = None) -> Config:
    """The config that trains `stage` of `run` again: by default the first stage that `overrides` names, or the last."""
    parent, values = _open_finished_run(run), parse_overrides(overrides)
    stages = [*parent.validation_scores]
    stage = stage or next((name for name in stages if name in values), stages[-1])
    return _create_config(parent, {"run": str(run), "stage": stage, "train": True}, "continued", overrides)


def create_restored_config(run: str | Path, overrides: Sequence[str], stage: str | None = None) -> Config:
    """The config that keeps the best trained step of `stage`: by default the last stage that `run` discarded."""
    parent = _open_finished_run(run)
    if not (stage := stage or next(reversed(parent.discarded_stages), None)):
        raise UserError(f"{run} discarded no stage, so its model already has the trained weights")
    return _create_config(parent, {"run": str(run), "stage": stage, "train": False}, "restored", overrides)


def list_inherited_stages(config: Config) -> list[str]:
    """The stages of `start_from.run`, up to and including `start_from.stage`."""
    if not (start := config.start_from):
        return []
    stages = [*_open_finished_run(start.run).validation_scores]
    if start.stage not in stages:
        raise UserError(f"{start.run} has no stage {start.stage!r}; {suggest_name(start.stage, stages)}")
    return stages[: stages.index(start.stage) + 1]


def check_start(config: Config, splits: Mapping[str, Split]) -> None:
    """Refuse a change to anything that produced the inherited weights."""
    if not (start := config.start_from):
        return
    parent, stages = _open_finished_run(start.run), list_inherited_stages(config)
    sections = {*INHERITED_SECTIONS, *(stages[:-1] if start.train else stages)}
    parent_config = parent.load_config()
    changes = describe_changes(parent_config, config)
    changes |= {key: f"{key} ({name}) has changed" for key, name in list_changed_inputs(parent_config)}
    changes |= {f"data.{name}": f"the {name} data differs" for name in list_changed_splits(parent, splits)}
    for key, description in changes.items():
        if key.partition(".")[0] in sections:
            raise UserError(
                f"cannot start from {start.run} at its {start.stage} stage: {description}."
                f" To train its model in another setting, use model.name={start.run}"
            )


def _open_finished_run(run: str | Path) -> RunDirectory:
    directory = RunDirectory(Path(run).expanduser())
    if not (directory.is_run and directory.finished):
        raise UserError(f"{run} is not the directory of a finished run")
    if not directory.validation_scores:
        raise UserError(f"{run} trained no stage")
    return directory


def _create_config(parent: RunDirectory, start: dict[str, object], suffix: str, overrides: Sequence[str]) -> Config:
    path = parent.path.resolve() if parent.path.name in ("", "..") else parent.path
    values = parent.load_config().model_dump() | {"start_from": start, "output_dir": f"{path}-{suffix}"}
    return build_config(merge_values(values, parse_overrides(overrides)))
