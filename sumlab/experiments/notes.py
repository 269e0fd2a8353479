"""Builds the footnotes of a table: its provenance and the meaning of its symbols."""

import json
from collections.abc import Iterable, Sequence

from sumlab.experiments.kinds import select_best_entries
from sumlab.experiments.plan import Plan
from sumlab.report.formats import NOT_MEASURED
from sumlab.report.results import SIGNIFICANCE_LEVEL, ResultRow
from sumlab.report.sheets import RATER_NOTE

BASE_NOTE = "Size base: smaller models and settings than the paper's, whatever a row's label says."
GRID_NOTE = "Settings are chosen on validation, by the mean of select_by. Only the chosen ones are scored on test."
SMOKE_NOTE = "Size smoke: tiny models on the embedded sample, and only a sweep's two ends. Our figures mean nothing."


def build_notes(plan: Plan, rows: Sequence[ResultRow]) -> list[str]:
    table, entries = plan.table, plan.entries
    cells = [cell for row in rows if not row.is_quoted for cell in row.cells]
    paper_values = [text for row in rows for text in row.paper_values.values()]
    baselines = _join_unique(entry.row.against for entry in entries if entry.row.against)
    overrides = " ".join(f"{key}={json.dumps(value)}" for key, value in plan.variant.items())
    seed_count = max(len(entry.configs) for entry in entries)
    has_runs = table.kind != "statistics"
    test_note = describe_test([seed_count])
    conditional_notes = [
        (table.size == "smoke", SMOKE_NOTE),
        (table.size == "base" and has_runs, BASE_NOTE),
        (has_runs, _describe_provenance(plan) if has_runs else ""),
        (overrides, f"Changed on the command line: {overrides}"),
        (table.kind == "grid", GRID_NOTE),
        (paper_values, "Columns headed 'paper' are copied from the paper."),
        (any(row.is_quoted for row in rows), "A quoted system was not run here."),
        (
            baselines,
            f"†: better than the row's baseline ({baselines}), with p < {SIGNIFICANCE_LEVEL}. {test_note}",
        ),
        (any("†" in text for text in paper_values), "A † in the paper's columns is the paper's own."),
        (any(cell.std is not None for cell in cells), f"Mean ± standard deviation over {seed_count} seeds."),
        (any(cell.value is None for cell in cells), f"{NOT_MEASURED}: not measured."),
        (table.kind == "ratings", f"Each block has a ratings directory. {RATER_NOTE} Then make the table again."),
    ]
    return [note for condition, note in conditional_notes if condition] + table.notes


def describe_test(seed_counts: Sequence[int]) -> str:
    axes = "both seeds and examples" if max(seed_counts) > 1 else "examples only"
    caveat = " A single seed does not measure the variance of training." if min(seed_counts) == 1 else ""
    return f"The paired bootstrap test resamples {axes}.{caveat}"


def _describe_provenance(plan: Plan) -> str:
    entries = [entry for entry in plan.entries if entry.configs]
    if plan.table.kind == "grid":
        entries += [entry for entry in select_best_entries(plan) if entry.configs]
    model_names = [(entry.prerequisites or entry.configs)[0].starting_model_name for entry in entries]
    models = _join_unique(filter(None, model_names))
    examples = _join_unique(
        f"{entry.runs[0].evaluation.count:,} of {entry.configs[0].data.corpus or 'your'} {entry.configs[0].evaluate_on}"
        " data"
        for entry in entries
    )
    train_limits = [entry.configs[0].data.limit.train for entry in entries]
    limits = _join_unique(f"{limit:,}" for limit in train_limits if limit is not None)
    model_note = f"Transformers start from: {models}. " if models else ""
    limit_note = f"Training examples: at most {limits}. " if limits else ""
    return f"{model_note}{limit_note}Examples scored: {examples}."


def _join_unique(texts: Iterable[str]) -> str:
    return "; ".join(dict.fromkeys(texts))
