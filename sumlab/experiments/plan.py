"""Expands a table config into the validated config of each of its runs."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from pathlib import Path
from typing import Any

from sumlab.base.errors import UserError
from sumlab.base.files import compute_digest
from sumlab.config.loading import (
    CONFIG_DIRECTORY,
    build_config,
    flatten_values,
    locate_config,
    merge_values,
    nest_value,
    parse_overrides,
    read_extended_config,
    validate_values,
)
from sumlab.config.schema import Config
from sumlab.experiments.schema import BlockConfig, Layer, RowConfig, TableConfig
from sumlab.experiments.store import RunStore
from sumlab.metrics.registry import find_column
from sumlab.report.results import format_system_name
from sumlab.runs.directory import RunDirectory
from sumlab.runs.locking import affects_results

TABLE_KEYS = ("size", "dry_run", "output_dir", "seeds", "neural_metrics", "study", "run", "columns")
MAX_SMOKE_SEEDS = 2


@dataclass(frozen=True)
class Entry:
    """One planned output row: a configured row at one sweep point."""

    block: str
    label: str
    row: RowConfig
    settings: dict[str, Any]  # the values of the swept keys
    paper_values: list[list[str]]  # zero rows, one row, or a correlation matrix
    configs: list[Config]  # one per seed
    prerequisites: list[Config]  # the runs whose models `configs` load

    @property
    def system_name(self) -> str:
        return format_system_name(self.label, self.settings)

    @property
    def full_name(self) -> str:
        return f"{self.block}, {self.system_name}" if self.block else self.system_name

    @property
    def runs(self) -> list[RunDirectory]:
        return [RunDirectory(config.run_directory) for config in self.configs]

    def format_seed(self, config: Config) -> str:
        """The suffix that distinguishes the name of one of several runs."""
        return f", seed {config.seed}" if len(self.configs) > 1 else ""


def load_plan(name: str, overrides: Iterable[str] = ()) -> Plan:
    path = locate_config(name)
    values = read_extended_config(path)
    if "method" in values:
        raise UserError(f"{name} is a run config, not a table config; pass it to `sumlab run`")
    override_values = parse_overrides(overrides)
    table = build_table_config(values, override_values)
    return Plan(table, f"{get_config_stem(name, path)}-{table.size}", override_values, path.parent)


def get_config_stem(name: str, path: Path) -> str:
    """`gecsum-table5` for the shipped config `tables/gecsum/table5`, and otherwise the stem of `path`."""
    return name.removeprefix("tables/").replace("/", "-") if path == CONFIG_DIRECTORY / f"{name}.yaml" else path.stem


def build_table_config(values: Mapping[str, Any], overrides: Mapping[str, Any]) -> TableConfig:
    table_overrides = {key: value for key, value in overrides.items() if key in TABLE_KEYS}
    if "run" in overrides:  # names on the command line are relative to the working directory
        layers = overrides["run"] if isinstance(overrides["run"], list) else [overrides["run"]]
        table_overrides["run"] = [
            str(locate_config(layer).resolve()) if isinstance(layer, str) else layer for layer in layers
        ]
    if "columns" in overrides:
        values = {"paper_columns": values.get("columns"), **values}
    return validate_values(TableConfig, merge_values(values, table_overrides))


def find_entry(entries: Sequence[Entry], entry: Entry, label: str) -> Entry:
    """The entry of row `label` in the block of `entry`: the one at the same sweep point, or else the first."""
    candidates = [other for other in entries if (other.block, other.label) == (entry.block, label)]
    return next((other for other in candidates if other.settings == entry.settings), candidates[0])


class Plan:
    def __init__(self, table: TableConfig, name: str, overrides: Mapping[str, Any], parent: Path) -> None:
        """`name` names the output directory. Relative config names in `table` are resolved against `parent`."""
        self.table = table
        self.run_overrides = {key: value for key, value in overrides.items() if key not in TABLE_KEYS}
        self._read_config = cache(lambda config: read_extended_config(locate_config(config, parent)))
        self._root = Path(table.output_dir).expanduser()
        self.store = RunStore(self._root)
        self.columns, self.skipped_metrics = table.get_metric_columns(), table.get_skipped_metrics()

        # Overrides that affect results select a separate output directory.
        self.variant = {key: value for key, value in flatten_values(overrides).items() if _is_variant_key(key)}
        suffix = f"-{compute_digest(self.variant)[:6]}" if self.variant else ""
        self.directory = self._root / "tables" / f"{name}{suffix}"

        self.entries = [
            entry
            for block, rows in self.table.get_rows_by_block().items()
            for label, row in rows.items()
            for entry in self._expand_row(block, label, row)
        ]
        if len({*map(self.get_block_directory, self.table.blocks)}) < len(self.table.blocks):
            raise UserError("two block labels differ only in case or punctuation, so they would share a directory")
        self._check_overrides_apply()
        self._check_examples_match()

    def list_jobs(self, entries: Sequence[Entry] | None = None) -> list[tuple[str, Config]]:
        """The distinct runs of `entries` (by default, all) in dependency order, each named after its first entry."""
        jobs: dict[Path, tuple[str, Config]] = {}
        for entry in self.entries if entries is None else entries:
            for config in entry.prerequisites:
                jobs.setdefault(config.run_directory, (f"the model of {entry.full_name}", config))
            for config in entry.configs:
                jobs.setdefault(config.run_directory, (entry.full_name + entry.format_seed(config), config))
        return list(jobs.values())

    def get_block_directory(self, block: str) -> Path:
        return self.directory / re.sub(r"\W+", "-", block).strip("-").lower()

    def build_test_config(self, config: Config) -> Config:
        return self._build_config(config.model_dump() | {"evaluate_on": "test"})

    def _expand_row(self, block: str, label: str, row: RowConfig) -> Iterator[Entry]:
        points = list(enumerate(row.sweep_points))
        if self.table.size == "smoke":
            del points[1:-1]
        paper_lines = self.table.get_paper_values(row)
        for index, settings in points:
            paper_values = paper_lines if self.table.kind == "correlation" else paper_lines[index : index + 1]
            try:
                configs, prerequisites = self._build_configs(self.table.blocks.get(block, BlockConfig()), row, settings)
            except UserError as error:
                raise UserError(f"row {label!r}: {error}") from None
            yield Entry(block, label, row, settings, paper_values, configs, prerequisites)

    def _build_configs(self, block: BlockConfig, row: RowConfig, settings: Layer) -> tuple[list[Config], list[Config]]:
        """The `configs` and `prerequisites` of an entry."""
        if not row.is_run:
            return [], []
        table, levels = self.table, (self.table, block, row)
        values = self._merge_layers(
            *(layer for level in levels for layer in level.run),
            *(layer for level in levels for layer in level.sizes.get(table.size, [])),
        )
        values = self._merge_layers(_apply_overrides(values, self.run_overrides), *(level.set for level in levels))
        if table.kind == "grid":
            values["evaluate_on"] = "validation"
        first = self._build_config(values)
        configs, prerequisites = [], []
        for offset in range(min(table.seeds, MAX_SMOKE_SEEDS) if table.size == "smoke" else table.seeds):
            layers: list[Layer] = [
                values,
                {"seed": first.seed + offset, "data.limit.seed": first.data.limit.seed + offset},
            ]
            if row.from_trained is not None:
                prerequisites.append(self._build_config(*layers))
                layers += [{"model.name": prerequisites[-1].output_dir}, row.from_trained]
            configs.append(self._build_config(*layers, settings))
        return configs, prerequisites

    def _merge_layers(self, *layers: Layer) -> dict[str, Any]:
        parts = [self._read_config(layer) if isinstance(layer, str) else layer for layer in layers]
        return reduce(merge_values, (nest_value(key, value) for part in parts for key, value in part.items()), {})

    def _build_config(self, *layers: Layer) -> Config:
        config = build_config(
            self._merge_layers({"cache_dir": str(self._root / ".cache")}, *layers, {"output_dir": ""})
        )
        metrics = [column.metric_name for column in self.columns if column.metric_name not in self.skipped_metrics]
        if self.table.kind == "grid":
            metrics += [find_column(name).metric_name for name in config.select_by]
        if "rouge-score" in [*config.metrics, *metrics]:
            raise UserError("tables use the papers' ROUGE; for rouge-score, pass a finished run to `sumlab evaluate`")
        return self.store.assign_directory(config, metrics)

    def _check_overrides_apply(self) -> None:
        run_settings = [flatten_values(config.model_dump()) for _, config in self.list_jobs()]
        for key, value in flatten_values(self.run_overrides).items():
            if key != "metrics" and not any((key, value) in settings.items() for settings in run_settings):
                raise UserError(f"{key} would change no run: the table sets it, or its section is null")

    def _check_examples_match(self) -> None:
        """Paired tests, grids, rating sheets and reports require identical evaluation examples."""
        first_entries: dict[str, Entry] = {}
        for entry in filter(lambda entry: entry.configs, self.entries):
            others = [find_entry(self.entries, entry, entry.row.against)] if entry.row.against else []
            if others and others[0].runs == entry.runs and not entry.settings:
                raise UserError(f"{entry.full_name} has the same settings as its baseline, {entry.row.against}")
            if self.table.kind == "grid":
                others.append(
                    next(other for other in self.entries if other.row is entry.row and other.block == entry.block)
                )
            if self.table.report or self.table.kind == "ratings":
                others.append(first_entries.setdefault(entry.block, entry))
            for other in others:
                if _get_evaluation_data(entry) != _get_evaluation_data(other):
                    raise UserError(f"{entry.full_name} and {other.full_name} are evaluated on different examples")


def _is_variant_key(key: str) -> bool:
    return affects_results(key) and key not in ("size", "dry_run")


def _apply_overrides(values: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """A null section stays null: `extractor.share=0.3` adds no extractor to a config with `extractor: null`."""
    null_sections = {key for key, value in values.items() if value is None and isinstance(overrides.get(key), dict)}
    return merge_values(values, {key: value for key, value in overrides.items() if key not in null_sections})


def _get_evaluation_data(entry: Entry) -> dict[str, Any]:
    config = entry.configs[0]
    return config.data.model_dump(exclude={"limit": {"train", "seed"}, "overlap": True}) | {"split": config.evaluate_on}
