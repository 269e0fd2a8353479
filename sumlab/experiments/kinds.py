"""Builds the result rows of each table kind from the finished runs of a plan."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from sumlab.config.schema import Config
from sumlab.data.examples import SPLITS
from sumlab.data.splits import load_splits
from sumlab.data.stats import describe_splits
from sumlab.experiments.plan import Entry, Plan, find_entry
from sumlab.experiments.schema import MISSING_VALUE
from sumlab.metrics.registry import find_column
from sumlab.report.ratings import list_returned_sheets, tally_sheets
from sumlab.report.results import QUOTED, Cell, ResultRow, describe_discarded_stages
from sumlab.report.scores import SystemScores
from sumlab.report.sheets import export_sheet
from sumlab.runs.directory import RunDirectory

VALIDATION, TEST, CHOSEN = "validation", "test", "chosen; test"  # the remarks of a grid's rows


def select_best_entries(plan: Plan) -> list[Entry]:
    """For each row, the entry with the best mean `select_by` score on validation, configured for the test split."""

    def compute_selection_score(entry: Entry) -> float:
        scores = SystemScores(entry.runs)
        columns = [*map(find_column, entry.configs[0].select_by)] if entry.configs else []
        return sum(
            (scores.compute_cell(column).value or 0) * (1 if column.column.higher_is_better else -1)
            for column in columns
        )

    groups = groupby(plan.entries, lambda entry: (entry.block, entry.label))
    best_entries = [max(entries, key=compute_selection_score) for _, entries in groups]
    return [replace(entry, configs=[*map(plan.build_test_config, entry.configs)]) for entry in best_entries]


def _build_score_rows(plan: Plan) -> Iterator[ResultRow]:
    return (_build_score_row(plan, plan.entries, entry) for entry in plan.entries)


def _build_grid_rows(plan: Plan) -> Iterator[ResultRow]:
    """Validation rows have no significance tests, which the selection would bias."""
    for entry in plan.entries:
        if entry.configs:
            scores = SystemScores(entry.runs, plan.skipped_metrics)
            yield replace(_build_row(entry, [*map(scores.compute_cell, plan.columns)]), remark=VALIDATION)
    best_entries = select_best_entries(plan)
    for entry in best_entries:
        row = _build_score_row(plan, best_entries, entry)
        yield replace(row, remark=row.remark or (CHOSEN if entry.settings else TEST))


def _build_correlation_rows(plan: Plan) -> Iterator[ResultRow]:
    columns = plan.columns
    for entry in plan.entries:
        scores = SystemScores(entry.runs, plan.skipped_metrics)
        for index, column in enumerate(columns):
            row = _build_row(entry, [scores.compute_correlation(column, other) for other in columns], index)
            yield replace(row, block=entry.full_name, label=plan.table.column_specs[index].heading, settings={})


def _build_statistics_rows(plan: Plan) -> Iterator[ResultRow]:
    for entry in plan.entries:
        statistics = _compute_data_statistics(entry.configs[0]) if entry.configs else {}
        yield _build_row(replace(entry, configs=[]), [Cell(statistics.get(column)) for column in plan.table.columns])


def _build_rating_rows(plan: Plan) -> Iterator[ResultRow]:
    """Raters see the first seed only."""
    for block in plan.table.get_rows_by_block():
        entries = [replace(entry, configs=entry.configs[:1]) for entry in plan.entries if entry.block == block]
        runs = {entry.system_name: run for entry in entries for run in entry.runs}
        directory = plan.get_block_directory(block) / "ratings"
        export_sheet(runs, plan.table.columns, plan.table.study, directory)
        tally = tally_sheets(directory, list_returned_sheets(directory))
        for entry in entries:
            row = _build_row(entry, tally.compute_cells(entry.system_name))
            yield replace(row, remark=row.remark or tally.format_coverage(entry.system_name))


ROW_BUILDERS: dict[str, Callable[[Plan], Iterator[ResultRow]]] = {
    "scores": _build_score_rows,
    "grid": _build_grid_rows,
    "correlation": _build_correlation_rows,
    "statistics": _build_statistics_rows,
    "ratings": _build_rating_rows,
}


def _build_score_row(plan: Plan, entries: Sequence[Entry], entry: Entry) -> ResultRow:
    """The labels in `gain` and `against` are looked up in `entries`."""

    def read_scores(other: Entry) -> SystemScores:
        return SystemScores(other.runs, plan.skipped_metrics)

    if entry.row.gain:
        operands = [find_entry(entries, entry, label) for label in entry.row.gain]
        first, second = map(read_scores, operands)
        row = _build_row(entry, [first.compute_relative_gain(column, second) for column in plan.columns])
        return replace(row, discarded=_describe_discarded(operands))
    scores = read_scores(entry)
    baseline = read_scores(find_entry(entries, entry, entry.row.against)) if entry.row.against else None
    return _build_row(entry, [scores.compute_cell(column, baseline) for column in plan.columns])


def _build_row(entry: Entry, cells: Sequence[Cell], paper_row_index: int = 0) -> ResultRow:
    texts = entry.paper_values[paper_row_index] if entry.paper_values else []
    paper_values = {index: text for index, text in enumerate(texts) if text != MISSING_VALUE}
    remark, discarded = QUOTED if entry.row.quoted else "", _describe_discarded([entry])
    return ResultRow(entry.label, list(cells), entry.block, entry.settings, paper_values, remark, entry.runs, discarded)


def _describe_discarded(entries: Sequence[Entry]) -> str:
    """Includes the stages of the prerequisites, which trained the models that `from_trained` rows evaluate."""
    return describe_discarded_stages(
        [
            [
                RunDirectory(config.run_directory)
                for entry in entries
                for config in [*entry.prerequisites[index : index + 1], entry.configs[index]]
            ]
            for index in range(len(entries[0].configs))
        ]
    )


def _compute_data_statistics(config: Config) -> dict[str, float]:
    description = describe_splits(load_splits(config.data, config.cache))
    sizes = {split: description[split]["examples"] for split in SPLITS}
    lengths = {name: description["train"][name]["mean"] for name in ("source_words", "summary_words")}
    return {**sizes, "all": sum(sizes.values()), **lengths}
