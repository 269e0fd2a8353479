"""The runs that tables and sweeps share, in `OUTPUT_DIR/table-runs/`."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from sumlab.base.errors import UserError
from sumlab.base.filenames import CHECKPOINTS, CONFIG, ENVIRONMENT, LOG
from sumlab.base.files import compute_digest, write_atomically, write_text
from sumlab.config.schema import Config
from sumlab.config.yaml_text import dump_yaml
from sumlab.data.splits import load_splits
from sumlab.report.settings import select_settings
from sumlab.report.systems import TABLE_RUNS_DIRECTORY
from sumlab.runs.directory import RunDirectory
from sumlab.runs.locking import LOCK, list_changed_splits

logger = logging.getLogger("sumlab")


class RunStore:
    """Finds a run by the settings in its `config.yaml`, whatever its directory's name."""

    def __init__(self, root: Path) -> None:
        self.directory = root / TABLE_RUNS_DIRECTORY
        # Stored and planned runs, by `_compute_training_key` and then by `evaluate_on`.
        self._index: dict[str, dict[str, RunDirectory]] = {}
        self._stored_metrics: dict[RunDirectory, list[str]] = {}
        self._format1_runs: dict[str, RunDirectory] = {}
        runs = [RunDirectory(path.parent) for path in sorted(self.directory.glob(f"[!.]*/{CONFIG}"))]
        for run in sorted(runs, key=lambda run: not run.finished):
            # A config that does not load, for example without its plug-in, cannot equal a planned one.
            with suppress(UserError):
                config = run.load_config()
                key = _compute_training_key(config)
                self._index.setdefault(key, {}).setdefault(run.config.get("evaluate_on", config.evaluate_on), run)
                if run.started_in_format1:
                    self._format1_runs[key] = run
                self._stored_metrics[run] = config.metrics
        self._used_names = {run.path.name for run in runs}

    def assign_directory(self, config: Config, metrics: Sequence[str]) -> Config:
        """Return `config` with the directory of its run, and with `metrics` added to its own."""
        config = self._adopt_format1_run(config)
        runs = self._index.setdefault(_compute_training_key(config), {})
        if config.evaluate_on not in runs:
            runs[config.evaluate_on] = RunDirectory(self.directory / self._create_name(config))
        run = runs[config.evaluate_on]
        # Dropping the stored metrics would make two tables rescore a shared run alternately.
        all_metrics = list(dict.fromkeys([*self._stored_metrics.get(run, []), *config.metrics, *metrics]))
        return config.model_copy(update={"output_dir": str(run.path), "metrics": all_metrics})

    def get_status(self, config: Config) -> str:
        run = RunDirectory(config.run_directory)
        if run.finished:
            return "finished" if run.config["metrics"] == config.metrics else "to score"
        return "to resume" if run.path.exists() or self._find_trained_run(config) else "to run"

    def copy_trained_stages(self, config: Config) -> None:
        """Start a new run from the checkpoints of the run that differs only in `evaluate_on`.

        The weights scored on test are then the ones that were chosen on validation, even if the cache was pruned.
        """
        if config.run_directory.exists() or not (source := self._find_trained_run(config)):
            return
        with (
            suppress(Timeout),
            FileLock(source.path / LOCK).acquire(blocking=False),
            write_atomically(config.run_directory) as temporary_path,
        ):
            temporary_path.mkdir()
            for path in filter(Path.exists, (source.path / name for name in (CHECKPOINTS, ENVIRONMENT, LOG))):
                path.copy_into(temporary_path)
            changes = {"output_dir": config.output_dir, "evaluate_on": config.evaluate_on}
            write_text(temporary_path / CONFIG, dump_yaml(source.config | changes))

    def _find_trained_run(self, config: Config) -> RunDirectory | None:
        runs = self._index.get(_compute_training_key(config), {}).values()
        return next((run for run in runs if (run.path / CHECKPOINTS).is_dir()), None)

    def _create_name(self, config: Config) -> str:
        """Keys at their defaults are not hashed, so a new key in the schema changes no name."""
        digest = compute_digest(select_settings(config.dump_overrides()))
        # A name is taken if a default has changed since its run was stored.
        while (name := f"{config.method}-{config.data.corpus or 'own'}-{digest[:10]}") in self._used_names:
            digest = compute_digest(digest, _compute_training_key(config))
        self._used_names.add(name)
        return name

    def _adopt_format1_run(self, config: Config) -> Config:
        """Return `config` as sumlab 0.1 would have run it, if that run is stored and has the same examples."""
        if not self._format1_runs or _compute_training_key(config) in self._index:
            return config
        migrated = next(iter(self._format1_runs.values())).migrate_config(config)
        if not (run := self._format1_runs.get(_compute_training_key(migrated))):
            return config
        if migrated.data != config.data and list_changed_splits(run, load_splits(config.data, config.cache)):
            logger.warning(f"{run.path} is not reused, since its splits overlap; data.overlap=keep selects it")
            return config
        return migrated


def _compute_training_key(config: Config) -> str:
    return compute_digest(select_settings(config.model_dump(exclude={"evaluate_on"})))
