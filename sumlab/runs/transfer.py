"""Evaluation of a finished run's model on other data or with other decoding settings."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sumlab.base.cache import register_cache_user
from sumlab.base.errors import CorruptFileError, UserError, suggest_name
from sumlab.base.filenames import CONFIG, METRICS, MODEL, PREDICTIONS
from sumlab.base.files import compute_digest, read_json, remove_path, write_json, write_jsonl, write_text
from sumlab.base.version import VERSION
from sumlab.config.decoding import DecodingConfig, StrategyConfig
from sumlab.config.loading import build_config, locate_config, merge_values, parse_overrides, read_extended_config
from sumlab.config.schema import Config
from sumlab.config.yaml_text import dump_yaml
from sumlab.data.cache import load_cached_split
from sumlab.data.examples import Split
from sumlab.data.overlap import find_overlap
from sumlab.data.reading import READERS, Columns, get_format_suffix
from sumlab.data.splits import load_splits, sample_subset
from sumlab.metrics import evaluate
from sumlab.metrics.registry import check_metrics
from sumlab.runs.directory import RunDirectory
from sumlab.runs.results import write_scores
lazy from sumlab.candidates.mbr import apply_mbr
lazy from sumlab.models.loading import load_system
lazy from sumlab.models.summarizer import Summarizer, check_max_length
lazy from sumlab.models.system import System
lazy from sumlab.models.truncation import measure_truncation
lazy from sumlab.runtime import distributed
lazy from sumlab.runtime.devices import select_device

EVALUATIONS_DIRECTORY = "evaluations"
ORIGIN_FILE = "origin.json"  # Identifies a directory as the output of `evaluate_run`.
_OVERRIDABLE_KEYS = ("data", "decoding", "mbr", "metrics", "evaluate_on", "machine", "cache_dir", "output_dir")
_STRATEGY_KEYS = {*StrategyConfig.model_fields, "beams", "beam_groups"}

logger = logging.getLogger("sumlab")


def evaluate_run(run: str | Path, on: str | Path | None = None, *overrides: str) -> RunDirectory:
    """Predict and score the test set of `on`, a config or a data file, and return the directory of results.

    Without `on`, the data is the run's own. `overrides` are `key=value` strings.
    """
    run_directory = RunDirectory(Path(run).expanduser())
    if not (run_directory.finished and (run_directory.path / MODEL).is_dir()):
        raise UserError(f"{run} is not the directory of a finished run with a model")
    run_config, override_values = run_directory.load_config(), _parse_overrides(overrides)
    output_override = override_values.pop("output_dir", None)
    config = build_config(merge_values(_create_config_values(run_config, on), override_values))
    check_metrics(config.metrics)
    split = _load_split(config)
    name = Path(on).name.partition(".")[0] if on else config.evaluate_on
    digest = compute_digest(
        split.fingerprint, config.model_dump(include={"decoding": True, "mbr": True, "machine": {"precision"}})
    )[:8]
    output_directory = Path(
        str(output_override or run_directory.path / EVALUATIONS_DIRECTORY / f"{name}-{digest}")
    ).expanduser()
    _check_output_directory(output_directory)

    distributed.init_process_group(select_device(config.machine))
    system = load_system(str(run_directory.path), config.machine)
    _apply_decoding(system, config.decoding, override_values.get("decoding", {}))
    system = apply_mbr(system, config.mbr)
    truncated_share = measure_truncation(system, split, config.cache).get("sources", 0.0)
    if truncated_share:
        logger.warning(f"{truncated_share:.1%} of the sources exceed the model's limit, and are truncated")
    with register_cache_user(config.cache):
        rows = [vars(example) | row for example, row in zip(split, system.predict(split, config.cache), strict=True)]

    def write_results() -> None:
        predictions, references, sources = (
            [row[key] for row in rows] for key in ("prediction", "references", "source")
        )
        evaluation = evaluate(predictions, references, sources=sources, metrics=config.metrics)
        details = {
            "stages": {name: {"kept": False} for name in run_directory.discarded_stages}
            | read_json(run_directory.path / METRICS).get("stages", {}),
            "overlap": _count_training_overlap(run_config, split, config.cache),
            "truncation": {f"{config.evaluate_on}_sources": truncated_share},
        }
        origin = {"sumlab": VERSION, "evaluated_run": str(run), "on": on and str(on), "overrides": overrides}
        write_json(output_directory / ORIGIN_FILE, origin)
        remove_path(output_directory / METRICS)  # It marks the results as complete, and is written last.
        write_text(output_directory / CONFIG, dump_yaml(config.model_dump() | {"output_dir": str(output_directory)}))
        write_jsonl(output_directory / PREDICTIONS, rows)
        write_scores(RunDirectory(output_directory), evaluation, details)

    distributed.run_on_main(write_results)
    return RunDirectory(output_directory)


def _parse_overrides(overrides: tuple[str, ...]) -> dict[str, Any]:
    """The `decoding.` prefix is optional, as in `sumlab summarize`."""
    values = parse_overrides(
        f"decoding.{override}" if override.partition("=")[0] in DecodingConfig.model_fields else override
        for override in overrides
    )
    for key in values:
        if key not in _OVERRIDABLE_KEYS:
            raise UserError(f"{key!r} cannot be set when evaluating a run; {suggest_name(key, _OVERRIDABLE_KEYS)}")
    return values


def _create_config_values(run_config: Config, on: str | Path | None) -> dict[str, Any]:
    """Return the run's config, with the data of `on` and, if `on` is a config, the decoding keys that it sets."""
    values = run_config.model_dump()
    if on is None:
        return values
    values["evaluate_on"] = "test"
    path = Path(on).expanduser()
    if path.is_dir() or get_format_suffix(path) in READERS:
        columns = run_config.data.model_dump(include={"source", "summary", "summary_list"})
        return values | {"data": columns | {"test": str(path)}}
    on_values = read_extended_config(locate_config(str(on)))
    if not on_values.keys() & {"data", "decoding"}:
        raise UserError(f"{on} has neither a `data` nor a `decoding` section")
    values["data"] = on_values.get("data", values["data"])
    return merge_values(values, {"decoding": on_values.get("decoding", {})})


def _load_split(config: Config) -> Split:
    data, split_name = config.data, config.evaluate_on
    path = getattr(data, split_name)
    if data.train or data.corpus or data.hub or data.path or not isinstance(path, str):
        return load_splits(data, config.cache)[split_name]
    columns = Columns(data.source or "source", data.summary or "summary", data.id, data.summary_list)
    if not (split := load_cached_split([Path(path).expanduser()], columns, config.cache)):
        raise UserError(f"{path} has no examples")
    return sample_subset(split, getattr(data.limit, split_name), data.seed)


def _check_output_directory(directory: Path) -> None:
    if not directory.exists() or (directory.is_dir() and not any(directory.iterdir())):
        return
    try:
        is_own_output = "evaluated_run" in read_json(directory / ORIGIN_FILE)
    except OSError, CorruptFileError, TypeError:
        is_own_output = False
    if not is_own_output:
        raise UserError(
            f"{directory} exists and is not the output of `evaluate --on`; set output_dir to a new directory"
        )


def _apply_decoding(system: System, decoding: DecodingConfig, overrides: Mapping[str, Any]) -> None:
    """Reject an override that would have no effect: an extractor has no decoder, and a reranker sets the strategy."""
    generator = getattr(system, "generator", system)
    if isinstance(generator, Summarizer):
        check_max_length(decoding, generator.backbone.max_positions)
        generator.decoding = decoding
        unused_keys = set() if generator is system else overrides.keys() & _STRATEGY_KEYS
    else:
        unused_keys = set(overrides)
    if unused_keys:
        raise UserError(f"decoding.{min(unused_keys)} has no effect on this run's model, a {type(system).__name__}")


def _count_training_overlap(run_config: Config, split: Split, cache: Path) -> dict[str, Any]:
    """Count the run's training rows whose source is in `split`, in the form of `Splits.overlap`."""
    try:
        row_count = int(find_overlap(load_splits(run_config.data, cache)["train"], [split]).sum())
    except UserError as error:
        logger.warning(f"cannot check for overlap with the run's training data: {error}")
        return {}
    if row_count:
        logger.warning(f"the run was trained on {row_count:,} rows whose source is in the evaluated data")
    return {"train_rows": row_count, "excluded": False}
