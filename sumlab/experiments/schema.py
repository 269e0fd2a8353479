"""The schema of a table config."""

import itertools
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from sumlab.base.errors import suggest_name
from sumlab.base.section import Section
from sumlab.metrics.interface import Column
from sumlab.metrics.registry import ResolvedColumn, find_column
from sumlab.report.scores import get_column_specs
from sumlab.report.settings import SEED_KEYS
from sumlab.report.sheets import StudyConfig, check_criteria
from sumlab.runs.locking import affects_results

Size = Literal["paper", "base", "smoke"]
Kind = Literal["scores", "grid", "correlation", "statistics", "ratings"]
Layer = str | dict[str, Any]
UNSELECTABLE_KEYS = (*SEED_KEYS, "evaluate_on", "select_by")
MISSING_VALUE = "-"
PAPER_VALUE_PATTERN = re.compile(r"-|-?\d[\d,]*(\.\d+)?†?")
STATISTIC_COLUMNS = {
    "train": Column("Train", digits=0),
    "validation": Column("Validation", digits=0),
    "test": Column("Test", digits=0),
    "all": Column("All", digits=0),
    "source_words": Column("Source words", digits=1),
    "summary_words": Column("Summary words", digits=1),
}


class RunLayers(Section):
    """Merge order: `run`, `sizes`, command-line overrides, `set`; within each, the table, the block, the row."""

    run: list[Layer] = Field([])
    """Config names or values, merged in order."""
    sizes: dict[Size, list[Layer]] = Field({})
    """Additional layers, by size."""
    set: dict[str, Any] = Field({})
    """Values that define a row. They take precedence over sizes and overrides."""


class RowConfig(RunLayers):
    paper: str | list[str] = Field([])
    """The paper's values as printed, `-` if missing. A list has one string per output row."""
    quoted: bool = False
    """The system is not run; only the paper's values are shown."""
    only_at: list[Size] | None = None
    """The sizes that have this row. By default, all."""
    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field({})
    """Values for dotted keys. Each combination is one output row."""
    from_trained: dict[str, Any] | None = None
    """Train once, then evaluate each sweep point from that model with these values, which must disable training."""
    against: str | None = None
    """The label of the baseline row for significance tests."""
    gain: list[str] | None = Field(None, min_length=2, max_length=2)
    """Two row labels. This row is the relative gain of the first over the second, in percent."""

    @property
    def is_run(self) -> bool:
        return not (self.quoted or self.gain)

    @property
    def sweep_points(self) -> list[dict[str, Any]]:
        return [dict(zip(self.sweep, values, strict=True)) for values in itertools.product(*self.sweep.values())]

    @property
    def paper_values(self) -> list[list[str]]:
        return [line.split() for line in ([self.paper] if isinstance(self.paper, str) else self.paper)]


class BlockConfig(RunLayers):
    rows: dict[str, RowConfig] = Field({})
    """The systems, by label. A block without rows inherits the table's."""


def _infer_kind(fields: Mapping[str, Any]) -> Kind:
    rows = [*fields["rows"].values(), *(row for block in fields["blocks"].values() for row in block.rows.values())]
    return "grid" if any(key not in SEED_KEYS for row in rows for key in row.sweep) else "scores"


class TableConfig(BlockConfig):
    title: str
    columns: list[str] = Field(min_length=1)
    """Columns of metrics, statistics of the data, or the criteria of the ratings."""
    paper_columns: list[str] | None = None
    """The columns of the rows' `paper` values. By default, `columns` without a command-line override."""
    blocks: dict[str, BlockConfig] = Field({})
    """Groups of rows, such as one for each data set."""
    kind: Kind = Field(default_factory=_infer_kind)
    """`grid` scores on validation, then tests the best point of each row. It is the default if a row has a sweep."""
    seeds: PositiveInt = 1
    """Runs per output row. They differ in `seed` and in the training subset."""
    figure: Literal["lines", "bars", "heatmap"] | None = None
    report: bool = False
    """Also write the HTML report of each block's runs."""
    study: StudyConfig = StudyConfig()
    """For `kind: ratings`."""
    notes: list[str] = Field([])
    size: Size = "paper"
    neural_metrics: bool = True
    """Whether metrics that load a model, such as BERTScore, are measured. They never are at the size `smoke`."""
    dry_run: bool = False
    """List the runs without executing them."""
    output_dir: str = "runs"
    """The parent of `tables/`, for output files, and `table-runs/`, for the runs that tables share."""

    @property
    def caption(self) -> str:
        return f"{self.title} (size: {self.size})" if self.configured_sizes else self.title

    @property
    def configured_sizes(self) -> frozenset[Size]:
        """The sizes that the table, a block or a row has settings for."""
        blocks = [self, *self.blocks.values()]
        return frozenset(size for block in blocks for level in (block, *block.rows.values()) for size in level.sizes)

    @property
    def column_specs(self) -> list[Column]:
        if self.kind == "ratings":
            return [Column(criterion) for criterion in self.columns]
        if self.kind == "statistics":
            return [STATISTIC_COLUMNS[name] for name in self.columns]
        columns = get_column_specs(self.get_metric_columns())
        return [replace(column, digits=3) for column in columns] if self.kind == "correlation" else columns

    def get_metric_columns(self) -> list[ResolvedColumn]:
        return [] if self.kind in ("ratings", "statistics") else [*map(find_column, self.columns)]

    def get_paper_values(self, row: RowConfig) -> list[list[str]]:
        """The `paper` values of `row`, rearranged from `paper_columns` to `columns`."""

        def rearrange[Item](items: list[Item], default: Item) -> list[Item]:
            items_by_column = dict(zip(self.paper_columns or self.columns, items, strict=True))
            return [items_by_column.get(name, default) for name in self.columns]

        lines = [rearrange(line, MISSING_VALUE) for line in row.paper_values]
        return rearrange(lines, []) if lines and self.kind == "correlation" else lines

    def get_skipped_metrics(self) -> list[str]:
        """The metrics of the columns that are not measured."""
        if self.neural_metrics and self.size != "smoke":
            return []
        return [resolved.metric_name for resolved in self.get_metric_columns() if resolved.column.is_neural]

    def get_rows_by_block(self) -> dict[str, dict[str, RowConfig]]:
        """The rows at this size. A table without blocks has one, with no label."""
        blocks = {label: block.rows or self.rows for label, block in self.blocks.items()} or {"": self.rows}
        return {
            block: {label: row for label, row in rows.items() if row.only_at is None or self.size in row.only_at}
            for block, rows in blocks.items()
        }

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if self.size != "paper" and self.size not in self.configured_sizes:
            raise ValueError(f"the table has no settings for the size {self.size}; give them under `sizes`")
        for name in self.columns:
            if self.kind == "statistics" and name not in STATISTIC_COLUMNS:
                raise ValueError(f"unknown column {name!r}; {suggest_name(name, STATISTIC_COLUMNS)}")
        self.get_metric_columns()
        if self.kind == "ratings":
            check_criteria(self.columns)
        if self.figure and (self.figure == "heatmap") != (self.kind == "correlation"):
            raise ValueError("`figure: heatmap` is for `kind: correlation`, which takes no other")
        for block, rows in self.get_rows_by_block().items():
            minimum = 2 if self.kind == "ratings" else 1
            if sum(len(row.sweep_points) for row in rows.values() if row.is_run) < minimum:
                raise ValueError(f"{block or 'the table'} needs {minimum} or more rows to run at the size {self.size}")
            for label, row in rows.items():
                if error := self._find_row_error(row, rows):
                    raise ValueError(f"row {label!r}: {error}")
        return self

    def _find_row_error(self, row: RowConfig, rows: dict[str, RowConfig]) -> str | None:
        column_count = len(self.paper_columns or self.columns)
        line_count = column_count if self.kind == "correlation" else len(row.sweep_points)
        if row.paper_values and [*map(len, row.paper_values)] != [column_count] * line_count:
            return f"`paper` needs {line_count} line(s) of {column_count} values, with - for a missing one"
        if invalid := [text for line in row.paper_values for text in line if not PAPER_VALUE_PATTERN.fullmatch(text)]:
            return f"`paper` contains {invalid[0]!r}, which is not a number"
        if not row.is_run and (row.run or row.sizes or row.set or row.sweep or row.against):
            return "a row with `quoted` or `gain` is not run, so it takes no settings"
        if (row.gain or row.against) and self.kind not in ("scores", "grid"):
            return "`gain` and `against` are for the kinds `scores` and `grid`"
        if self.kind == "grid" and (
            keys := [key for key in row.sweep if key in UNSELECTABLE_KEYS or not affects_results(key)]
        ):
            return f"{keys[0]} cannot be chosen on validation, so it cannot be swept"
        if self.figure == "lines" and len(row.sweep) > 1:
            return "`figure: lines` has one axis, so a row sweeps one key"
        labels = [label for label, other in rows.items() if other.is_run and other.sweep in ({}, row.sweep)]
        for name in filter(None, [row.against, *(row.gain or [])]):
            if name not in labels:
                return f"{name!r} is not a row that is run, with this row's sweep or none; {suggest_name(name, labels)}"
        return None
