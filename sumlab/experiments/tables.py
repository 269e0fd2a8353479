"""Executes the missing runs of a plan, then writes its table in every format."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from sumlab.config.schema import Config
from sumlab.data.splits import load_splits
from sumlab.experiments.kinds import ROW_BUILDERS, VALIDATION, select_best_entries
from sumlab.experiments.notes import build_notes
from sumlab.experiments.plan import Entry, Plan
from sumlab.report.figures import FIGURE_FORMATS, render_figure
from sumlab.report.formats import FORMATS, format_text, render_table_files
from sumlab.report.outputs import check_outputs, write_outputs
from sumlab.report.page import render_report
from sumlab.report.results import ResultTable
from sumlab.runs.directory import RunDirectory
from sumlab.runs.pipeline import execute_run
from sumlab.runtime import process

Job = tuple[str, Config]
logger = logging.getLogger("sumlab")


def make_table(plan: Plan, overwrite: bool = False) -> str:
    """Return the table as text, or the list of runs for a dry run. Ranks other than 0 return an empty string."""
    if plan.table.dry_run:
        return format_jobs(plan) if process.is_main() else ""
    check_plan(plan, overwrite)
    results = execute_plan(plan, overwrite)
    return format_text(results) if process.is_main() else ""


def check_plan(plan: Plan, overwrite: bool) -> None:
    """Raise, before any training, the errors of unreadable data and of output files that must not be replaced."""
    names = [name for name, _ in FORMATS.values()]
    names += [f"figure.{format}" for format in FIGURE_FORMATS if plan.table.figure]
    check_outputs(plan.directory, [*names, *_get_report_names(plan).values()], overwrite)
    for config in {config.data.model_dump_json(exclude={"limit"}): config for _, config in _list_jobs(plan)}.values():
        load_splits(config.data, config.cache)


def execute_plan(plan: Plan, overwrite: bool) -> ResultTable:
    """All ranks execute the runs and return the table; rank 0 writes the files."""
    table, entries = plan.table, plan.entries
    _execute_jobs(plan, _list_jobs(plan))
    if table.kind == "grid":
        entries = select_best_entries(plan)
        jobs = plan.list_jobs([replace(entry, prerequisites=[]) for entry in entries])
        _execute_jobs(plan, [(f"{name}, on test", config) for name, config in jobs])
    if not process.is_main():
        return ResultTable(table.caption, table.column_specs, [], [])
    rows = list(ROW_BUILDERS[table.kind](plan))
    results = ResultTable(table.caption, table.column_specs, rows, build_notes(plan, rows), table.size)
    contents = _render_outputs(plan, results, entries)
    write_outputs(plan.directory, contents, overwrite)
    logger.info(f"wrote {', '.join(contents)} in {plan.directory}")
    return results


def format_jobs(plan: Plan) -> str:
    jobs = _list_jobs(plan)
    statuses = [plan.store.get_status(config) for _, config in jobs]
    lines = [
        f"{status:<9} {config.run_directory}  {name}" for status, (name, config) in zip(statuses, jobs, strict=True)
    ]
    if plan.table.kind == "grid":
        lines.append("Then the best point of each row runs on test.")
    pending_count = len(jobs) - statuses.count("finished")
    summary = f"{pending_count} of {len(jobs)} runs are pending. The output directory is {plan.directory}"
    return "\n".join([plan.table.caption, *lines, summary, ""])


def _list_jobs(plan: Plan) -> list[Job]:
    return [] if plan.table.kind == "statistics" else plan.list_jobs()


def _execute_jobs(plan: Plan, jobs: Sequence[Job]) -> None:
    for number, (name, config) in enumerate(jobs, 1):
        logger.info(f"run {number} of {len(jobs)}: {name}")
        if process.is_main():
            plan.store.copy_trained_stages(config)
        execute_run(config)


def _get_report_names(plan: Plan) -> dict[str, str]:
    """The path of each block's report, relative to the output directory."""
    paths = {block: plan.get_block_directory(block) / "report.html" for block in plan.table.get_rows_by_block()}
    return {block: str(path.relative_to(plan.directory)) for block, path in paths.items() if plan.table.report}


def _render_outputs(plan: Plan, results: ResultTable, reported_entries: Sequence[Entry]) -> dict[str, bytes]:
    contents = render_table_files(results)
    if plan.table.figure:
        plotted = results
        if plan.table.kind == "grid":
            rows = [row for row in results.rows if row.remark == VALIDATION]
            plotted = replace(results, caption=f"{results.caption}, on validation", rows=rows)
        contents |= {f"figure.{format}": data for format, data in render_figure(plotted, plan.table.figure).items()}
    for block, name in _get_report_names(plan).items():
        runs = {
            entry.system_name + entry.format_seed(config): RunDirectory(config.run_directory)
            for entry in reported_entries
            for config in entry.configs
            if entry.block == block
        }
        contents[name] = render_report(runs, title=results.caption).encode()
    return contents
