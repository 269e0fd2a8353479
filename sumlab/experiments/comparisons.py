"""Groups finished runs by their settings, and tests each group against the first."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from sumlab.base.errors import UserError
from sumlab.base.filenames import CONFIG, MODEL
from sumlab.base.files import compute_digest
from sumlab.experiments.notes import describe_test
from sumlab.experiments.result import ExperimentResult
from sumlab.metrics.bootstrap import apply_holm_correction
from sumlab.metrics.registry import ResolvedColumn, find_column
from sumlab.report.formats import NOT_MEASURED
from sumlab.report.results import (
    SIGNIFICANCE_LEVEL,
    Cell,
    ResultRow,
    ResultTable,
    describe_discarded_stages,
    format_settings,
    format_system_name,
)
from sumlab.report.scores import SystemScores, get_column_specs
from sumlab.report.settings import SEED_KEYS, Settings, find_differences, read_settings
from sumlab.report.systems import (
    TABLE_RUNS_DIRECTORY,
    align_predictions,
    format_baseline_label,
    get_parent_run,
    open_runs,
)
from sumlab.runs.directory import RunDirectory

ROUGE_COLUMNS = ("rouge1", "rouge2", "rougeLsum")
ROUGE_METRICS = ("rouge", "rouge-score")


@dataclass(frozen=True)
class RunGroup:
    """Runs that differ only in their seeds."""

    settings: Settings
    runs_by_seed: dict[tuple[int, ...], RunDirectory]

    @property
    def seeds(self) -> list[tuple[int, ...]]:
        return sorted(self.runs_by_seed)

    @property
    def runs(self) -> list[RunDirectory]:
        return [self.runs_by_seed[seed] for seed in self.seeds]


def compare_runs(
    *paths: str | Path, columns: Sequence[str] | None = None, labels: Sequence[str] | None = None
) -> ExperimentResult:
    """Do what `sumlab compare RUN ...` does. The group of the first run is the baseline."""
    if not paths:
        raise UserError("a comparison needs at least one run")
    runs = open_runs([Path(path).expanduser() for path in paths])
    align_predictions(runs)
    groups = _group_runs([*runs.values()])
    if len(groups) == 1 and all(baselines := [run.baseline for run in groups[0].runs]):
        groups = _group_runs([*filter(None, baselines), *groups[0].runs])
    if labels is not None and len(labels) != len(groups):
        raise UserError(f"got {len(labels)} labels for {len(groups)} groups of runs")

    resolved_columns = _resolve_columns([*runs.values()], columns)
    differences = find_differences([group.settings for group in groups])
    rows = [
        ResultRow(
            label,
            cells,
            settings=settings,
            remark=f"{len(group.runs)} seeds" if len(group.runs) > 1 else "1 seed",
            runs=group.runs,
            discarded=describe_discarded_stages([[run] for run in group.runs]),
            shows_settings=False,
        )
        for label, cells, settings, group in zip(
            labels or _label_groups(groups, differences),
            _compute_cells(groups, resolved_columns),
            differences,
            groups,
            strict=True,
        )
    ]
    first_run = groups[0].runs[0]
    caption = f"Scores on {first_run.evaluation.count:,} {groups[0].settings['evaluate_on']} examples"
    table = ResultTable(caption, get_column_specs(resolved_columns), rows, _build_notes(rows), shows_tests=True)
    return ExperimentResult(table)


def _group_runs(runs: Sequence[RunDirectory]) -> list[RunGroup]:
    groups: dict[str, RunGroup] = {}
    for run in runs:
        parent = get_parent_run(run)
        lineage = [*_read_lineage(parent)]
        seeds = [tuple(settings.pop(key) for key in SEED_KEYS) for settings in lineage]
        seed = tuple(chain.from_iterable(dict.fromkeys(seeds)))
        key = compute_digest(
            [settings | {"model.name": None} for settings in lineage], lineage[-1]["model.name"], run == parent
        )
        group = groups.setdefault(key, RunGroup(lineage[0], {}))
        if (other := group.runs_by_seed.setdefault(seed, run)) != run:
            raise UserError(
                f"{run.path} and {other.path} have the same settings and seed, so they are not independent runs;"
                " omit one, or compare the two with `sumlab evaluate RUN --baseline OTHER`"
            )
    return list(groups.values())


def _read_lineage(run: RunDirectory) -> Iterator[Settings]:
    """Yield the settings of `run`, of the run that its `model.name` names, and so on."""
    visited: set[RunDirectory] = set()
    while run not in visited and (not visited or (run.path / CONFIG).is_file()):
        visited.add(run)
        settings = read_settings(run)
        path = Path(settings["model.name"]).expanduser().resolve()
        run = RunDirectory(path.parent if path.name == MODEL else path)
        yield settings


def _label_groups(groups: Sequence[RunGroup], differences: Sequence[Settings]) -> list[str]:
    """A group is labeled by its directories' names, or by its settings if those names are digests."""
    parents = dict.fromkeys(get_parent_run(run).path for group in groups for run in group.runs)
    names = {run: name for name, run in open_runs([*parents]).items()}
    labels = []
    for group, settings in zip(groups, differences, strict=True):
        runs = [*map(get_parent_run, group.runs)]
        if all(run.path.parent.name == TABLE_RUNS_DIRECTORY for run in runs):
            label = format_system_name(
                group.settings["method"], {key: settings[key] for key in settings if key != "method"}
            )
        else:
            label = _abbreviate_names(runs, names)
        labels.append(label if runs == group.runs else format_baseline_label(label, runs[0]))
    return labels


def _abbreviate_names(runs: Sequence[RunDirectory], names: Mapping[RunDirectory, str]) -> str:
    """`lr1-seed*` for `lr1-seed0` and `lr1-seed1`, unless that pattern matches another of `names`."""
    group_names = [names[run] for run in runs]
    prefix = group_names[0]
    while not all(name.startswith(prefix) for name in group_names):
        prefix = prefix[:-1]
    is_unambiguous = prefix and sum(name.startswith(prefix) for name in names.values()) == len(runs)
    return f"{prefix}*" if is_unambiguous and len(runs) > 1 else " + ".join(group_names)


def _resolve_columns(runs: Sequence[RunDirectory], names: Sequence[str] | None) -> list[ResolvedColumn]:
    """By default, the three ROUGE scores and the main column of each other metric that all runs have."""
    metric_lists = [get_parent_run(run).config["metrics"] for run in runs]
    if names is None:
        shared = [name for name in metric_lists[0] if all(name in metrics for metrics in metric_lists)]
        names = [column for name in shared for column in (ROUGE_COLUMNS if name in ROUGE_METRICS else [name])]
    if all(any(name in metrics for metrics in metric_lists) for name in ROUGE_METRICS):
        raise UserError("some runs were scored with rouge and others with rouge-score; score all with the same one")
    if not names:
        raise UserError("the runs have no metric in common; pass --columns")
    return [*map(find_column, names)]


def _compute_cells(groups: Sequence[RunGroup], columns: Sequence[ResolvedColumn]) -> list[list[Cell]]:
    """One row per group, with p-values adjusted over all tests in the table."""
    baseline = SystemScores(groups[0].runs)
    rows = [[*map(baseline.compute_cell, columns)]]
    for group in groups[1:]:
        scores, is_paired = SystemScores(group.runs), group.seeds == groups[0].seeds
        cells = [scores.compute_cell(column, baseline, is_paired) for column in columns]
        # Neither a longer nor a shorter summary is better, so length is not tested.
        rows.append(
            [
                replace(cell, p_value=None) if column.metric_name == "length" else cell
                for cell, column in zip(cells, columns, strict=True)
            ]
        )
    p_values = iter(apply_holm_correction([cell.p_value for row in rows for cell in row if cell.p_value is not None]))
    return [[cell if cell.p_value is None else replace(cell, p_value=next(p_values)) for cell in row] for row in rows]


def _build_notes(rows: Sequence[ResultRow]) -> list[str]:
    baseline, cells = rows[0], [cell for row in rows for cell in row.cells]
    notes = [f"{row.label}: {format_settings(row.settings)}" for row in rows if row.settings]
    if any(cell.std is not None for cell in cells):
        notes.append("Mean ± standard deviation over seeds.")
    if test_count := sum(cell.p_value is not None for cell in cells):
        notes += [
            f"Δ: difference from {baseline.label}. p: two-sided, with Holm's correction for {test_count}"
            f" {'test' if test_count == 1 else 'tests'}. †: better, with p < {SIGNIFICANCE_LEVEL}.",
            describe_test([len(row.runs) for row in rows]),
        ]
    baseline_predictions = _read_predictions(baseline)
    notes += [
        f"{row.label} has the same predictions as {baseline.label}."
        for row in rows[1:]
        if _read_predictions(row) == baseline_predictions
    ]
    if any(cell.value is None for cell in cells):
        notes.append(f"{NOT_MEASURED}: not measured in every run of the group.")
    return notes


def _read_predictions(row: ResultRow) -> list[list[str]]:
    return [[example["prediction"] for example in run.predictions] for run in row.runs]
