"""From a config to scores: data, the method's stages, the exported model, predictions and metrics."""

import logging
from contextlib import nullcontext
from pathlib import Path

lazy import torch

from sumlab.base.cache import register_cache_user
from sumlab.base.filenames import MODEL
from sumlab.base.files import write_atomically
from sumlab.base.plugins import import_method_module
from sumlab.base.sources import refresh_package_digest
from sumlab.config.schema import Config
from sumlab.data.splits import Splits, load_splits
from sumlab.metrics.registry import check_metrics, find_column
from sumlab.runs.continuation import check_start, create_continued_config, create_restored_config
from sumlab.runs.directory import RunDirectory
from sumlab.runs.environment import update_environment
from sumlab.runs.locking import list_changed_inputs, lock_run_directory, write_config
from sumlab.runs.results import rescore_run
from sumlab.runtime import process
lazy from sumlab.candidates.mbr import apply_mbr
lazy from sumlab.candidates.scorers import WeightedScorer
lazy from sumlab.runs.run import Run
lazy from sumlab.runtime import distributed
lazy from sumlab.runtime.devices import select_device
lazy from sumlab.train.log import open_trackers

logger = logging.getLogger("sumlab")


def execute_run(config: Config) -> RunDirectory:
    """Compute whatever the run directory still lacks."""
    refresh_package_digest()
    _resolve_names(config)
    directory = RunDirectory(config.run_directory)
    if directory.has_results:
        config = directory.migrate_config(config)
    with register_cache_user(config.cache):
        splits = load_splits(config.data, config.cache)
        if not directory.finished:
            check_start(config, splits)
        with lock_run_directory(config, splits) if process.is_main() else nullcontext():
            distributed.init_process_group(select_device(config.machine))
            if distributed.broadcast_flag(directory.finished):
                distributed.run_on_main(lambda: _update_scores(config))
            else:
                _train_and_test(config, splits)
    return directory


def continue_run(run: str | Path, *overrides: str, stage: str | None = None) -> RunDirectory:
    """Train a stage of a finished run again from its weights, in a new run. `overrides` give the added length."""
    return execute_run(create_continued_config(run, overrides, stage))


def restore_run(run: str | Path, *overrides: str, stage: str | None = None) -> RunDirectory:
    """Make a new run that keeps the best trained step of a stage that `run` discarded."""
    return execute_run(create_restored_config(run, overrides, stage))


def _resolve_names(config: Config) -> None:
    """Refuse an unknown metric or utility before any model loads. This also registers their plug-ins."""
    check_metrics(config.metrics)
    for name in config.select_by:
        find_column(name)
    if config.mbr:
        WeightedScorer(config.mbr.utility)


def _update_scores(config: Config) -> None:
    directory = RunDirectory(config.run_directory)
    logger.info(f"{directory.path} has already finished")
    if directory.load_config().metrics != config.metrics or list_changed_inputs(config):
        rescore_run(directory, config.metrics)
        write_config(config)
        update_environment(config)


def _train_and_test(config: Config, splits: Splits) -> None:
    torch.manual_seed(config.seed)
    is_auto_on_cpu = config.machine.precision == "auto" and select_device(config.machine).type == "cpu"
    if is_auto_on_cpu and RunDirectory(config.run_directory).started_in_format1:  # where `auto` meant float32
        config = config.model_copy(update={"machine": config.machine.model_copy(update={"precision": "float32"})})
    with open_trackers(config.trackers, config.run_directory) as trackers:
        run = Run(config, splits, trackers)
        system = import_method_module(config.method, "method").train(run)
    system = apply_mbr(system, config.mbr)
    if distributed.is_main() and not (config.run_directory / MODEL).exists():
        with write_atomically(config.run_directory / MODEL) as temporary_path:
            system.save(temporary_path)
    run.test_system(system, config.run_directory)
