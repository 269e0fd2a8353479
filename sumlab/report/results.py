"""The contents of a table, independent of any output format."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sumlab.metrics.interface import Column
from sumlab.runs.directory import RunDirectory

SIGNIFICANCE_LEVEL = 0.05
QUOTED = "quoted"
DISCARDED_MARK = "‡"
DISCARDED_NOTE = f"{DISCARDED_MARK}: a stage was discarded on validation, so the score does not include its effect"


@dataclass(frozen=True)
class Cell:
    value: float | None = None  # None if not measured
    std: float | None = None  # sample standard deviation over seeds
    p_value: float | None = None
    is_better: bool = False
    difference: float | None = None  # from the baseline

    @property
    def is_significant(self) -> bool:
        return self.is_better and self.p_value is not None and self.p_value < SIGNIFICANCE_LEVEL


@dataclass(frozen=True)
class ResultRow:
    label: str
    cells: list[Cell]
    block: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)  # the values of the swept keys
    paper_values: Mapping[int, str] = field(default_factory=dict)  # by column index, as the paper prints them
    remark: str = ""
    runs: Sequence[RunDirectory] = ()
    discarded: str = ""  # the result of `describe_discarded_stages`
    shows_settings: bool = True  # whether `system_name` includes them

    @property
    def is_quoted(self) -> bool:
        return self.remark == QUOTED

    @property
    def system_name(self) -> str:
        return format_system_name(self.label, self.settings if self.shows_settings else {})

    @property
    def marked_name(self) -> str:
        return self.system_name + (DISCARDED_MARK if self.discarded else "")

    def get_paper_number(self, index: int) -> float | None:
        text = self.paper_values.get(index)
        return None if text is None else float(text.rstrip("†").replace(",", ""))


@dataclass(frozen=True)
class ResultTable:
    caption: str
    columns: list[Column]
    rows: list[ResultRow]
    notes: list[str]
    size: str | None = None
    shows_tests: bool = False  # whether differences and p-values have their own columns

    @property
    def all_notes(self) -> list[str]:
        """`notes`, preceded by the explanation of `DISCARDED_MARK` if a row has it."""
        names = (f"{row.block}, {row.system_name}".removeprefix(", ") for row in self.rows)
        items = [f"{name} ({row.discarded})" for name, row in zip(names, self.rows, strict=True) if row.discarded]
        return [f"{DISCARDED_NOTE}: {'; '.join(dict.fromkeys(items))}.", *self.notes] if items else self.notes

    def group_by_block(self) -> dict[str, list[ResultRow]]:
        blocks = dict.fromkeys(row.block for row in self.rows)
        return {block: [row for row in self.rows if row.block == block] for block in blocks}


def format_system_name(label: str, settings: Mapping[str, Any]) -> str:
    """`("BART", {"decoding.beams": 4})` to `BART beams=4`. A key is shortened only if it stays unique."""
    suffixes = [key.rpartition(".")[2] for key in settings]
    keys = [suffix if suffixes.count(suffix) == 1 else key for key, suffix in zip(settings, suffixes, strict=True)]
    return f"{label} {format_settings(dict(zip(keys, settings.values(), strict=True)))}" if settings else label


def format_settings(settings: Mapping[str, Any]) -> str:
    return " ".join(f"{key}={format_setting(value)}" for key, value in settings.items())


def format_setting(value: Any) -> str:
    """The value as it is written in a command-line override."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def describe_discarded_stages(runs_by_seed: Sequence[Sequence[RunDirectory]]) -> str:
    """For example `contrastive in 2 of 3 seeds`. Each item of `runs_by_seed` has the runs behind one seed's score."""
    counts = Counter(
        stage for runs in runs_by_seed for stage in dict.fromkeys(name for run in runs for name in run.discarded_stages)
    )
    seed_count = len(runs_by_seed)
    return ", ".join(
        f"{stage} in {count} of {seed_count} seeds" if seed_count > 1 else stage for stage, count in counts.items()
    )
