"""Plots a `ResultTable`. Line and bar plots omit the papers' values, which the papers do not print."""

import io
import textwrap
from collections.abc import Callable, Sequence
from itertools import cycle

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.container import Container
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.transforms import ScaledTranslation

from sumlab.report.formats import NOT_MEASURED
from sumlab.report.results import DISCARDED_MARK, DISCARDED_NOTE, Cell, ResultTable, format_setting

PANEL_INCHES = (4.6, 3.4)
TITLE_CHARACTERS_PER_INCH = 10
LEGEND_LINE_INCHES = 0.22
LEGEND_WIDTH = 36  # characters
FIGURE_FORMATS = ("png", "pdf")
MARKERS = "osD^v"
# Okabe and Ito's palette, which is distinguishable under color vision deficiency.
COLORS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
PLOT_STYLE = {
    "text.parse_math": False,  # labels may contain dollar signs
    "text.usetex": False,
    "axes.prop_cycle": cycler(color=COLORS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers reject Type 3 fonts
}


def create_panels(panel_count: int) -> tuple[Figure, list[Axes]]:
    column_count = 2 if panel_count == 4 else min(panel_count, 3)
    row_count = -(-panel_count // column_count)
    width, height = PANEL_INCHES
    figure = Figure(figsize=(width * max(column_count, 1.5), height * row_count + 0.4), layout="constrained")
    return figure, [figure.add_subplot(row_count, column_count, index + 1) for index in range(panel_count)]


def render_figure(table: ResultTable, kind: str) -> dict[str, bytes]:
    """The file contents, by format."""
    contents = {}
    with matplotlib.style.context(PLOT_STYLE):
        figure = PLOTTERS[kind](table)
        # matplotlib's `wrap=True` parses dollar signs as mathtext regardless of `text.parse_math`.
        figure.suptitle(textwrap.fill(table.caption, int(TITLE_CHARACTERS_PER_INCH * figure.get_figwidth())))
        if any(row.discarded for row in table.rows):
            figure.supxlabel(f"{DISCARDED_NOTE}.", fontsize="small")
        for format in FIGURE_FORMATS:
            buffer = io.BytesIO()
            figure.savefig(buffer, format=format, dpi=150, bbox_inches="tight")
            contents[format] = buffer.getvalue()
    return contents


def _plot_lines(table: ResultTable) -> Figure:
    """One panel per block and column, with the swept key on the x-axis. A row without a sweep is a horizontal line."""
    contents = [(*block, index) for block in table.group_by_block().items() for index in range(len(table.columns))]
    figure, panels = create_panels(len(contents))
    for axes, (block, rows, index) in zip(panels, contents, strict=True):
        ticks = list(dict.fromkeys(format_setting(value) for row in rows for value in row.settings.values()))
        labels = list(dict.fromkeys(row.label for row in rows if not row.is_quoted))
        handles: list[Artist | Container] = []
        for label, color, marker in zip(labels, cycle(COLORS), cycle(MARKERS)):
            series = [row for row in rows if row.label == label]
            values, stds = _convert_cells([row.cells[index] for row in series])
            if positions := [ticks.index(format_setting(value)) for row in series for value in row.settings.values()]:
                handles.append(axes.errorbar(positions, values, stds, color=color, marker=marker, capsize=3))
                for row, position, value in zip(series, positions, values, strict=True):
                    if row.discarded:
                        axes.annotate(
                            DISCARDED_MARK, (position, value), (4, 4), textcoords="offset points", color=color
                        )
            else:
                handles.append(axes.axhline(values[0], color=color, linestyle="--"))
        swept_keys = ", ".join(dict.fromkeys(key for row in rows for key in row.settings))
        axes.set(title=block, xlabel=swept_keys, ylabel=table.columns[index].heading)
        axes.set_xticks(range(len(ticks)), ticks)
        if any(row.cells[index].value is not None for row in rows):
            marked_labels = {row.label: row.label + DISCARDED_MARK for row in rows if row.discarded}
            _add_legend(axes, handles, [marked_labels.get(label, label) for label in labels])
        else:
            axes.set_yticks([])
            axes.text(0.5, 0.5, "not measured", transform=axes.transAxes, ha="center")
    return figure


def _plot_bars(table: ResultTable) -> Figure:
    """One panel per block, with one group of bars per column."""
    figure, panels = create_panels(len(table.group_by_block()))
    positions = np.arange(len(table.columns))
    for axes, (block, block_rows) in zip(panels, table.group_by_block().items(), strict=True):
        rows = [row for row in block_rows if not row.is_quoted]
        width = 0.8 / len(rows)
        handles = []
        for index, row in enumerate(rows):
            values, stds = _convert_cells(row.cells)
            handles.append(axes.bar(positions - 0.4 + (index + 0.5) * width, values, width, yerr=stds))
            axes.bar_label(handles[-1], fmt="%.1f", fontsize="small")
        axes.set_title(block)
        axes.set_xticks(positions, [column.heading for column in table.columns], fontsize="small")
        _add_legend(axes, handles, [row.marked_name for row in rows])
    return figure


def _plot_heatmap(table: ResultTable) -> Figure:
    """One correlation matrix per block, followed by the paper's if there is one."""
    matrices, indices = {}, range(len(table.columns))
    for block, rows in table.group_by_block().items():
        mark = DISCARDED_MARK if rows[0].discarded else ""
        matrices[f"{block}{mark}: ours"] = [[cell.value for cell in row.cells] for row in rows]
        if any(row.paper_values for row in rows):
            matrices[f"{block}: the paper's"] = [[*map(row.get_paper_number, indices)] for row in rows]
    figure, panels = create_panels(len(matrices))
    headings = [column.heading for column in table.columns]
    for axes, (title, matrix) in zip(panels, matrices.items(), strict=True):
        values = np.array(matrix, dtype=float)
        axes.imshow(values, cmap="RdBu", vmin=-1, vmax=1, aspect="auto")
        for (y, x), value in np.ndenumerate(values):
            text, color = NOT_MEASURED if np.isnan(value) else f"{value:.3f}", "white" if abs(value) > 0.6 else "black"
            axes.text(x, y, text, color=color, ha="center", va="center")
        axes.set_title(title)
        axes.set_xticks(indices, headings, fontsize="small")
        axes.set_yticks(indices, headings, fontsize="small")
    return figure


PLOTTERS: dict[str, Callable[[ResultTable], Figure]] = {
    "lines": _plot_lines,
    "bars": _plot_bars,
    "heatmap": _plot_heatmap,
}


def _add_legend(axes: Axes, handles: Sequence[Artist | Container], labels: Sequence[str]) -> None:
    """Add the legend below `axes`, and enlarge the figure so that the panel keeps its height."""
    wrapped_labels = [textwrap.fill(label, LEGEND_WIDTH) for label in labels]
    figure = axes.get_figure(root=True)
    grid = axes.get_gridspec()
    assert figure is not None and grid is not None
    legend_inches = LEGEND_LINE_INCHES * sum(label.count("\n") + 1 for label in wrapped_labels)
    figure.set_figheight(max(figure.get_figheight(), (PANEL_INCHES[1] + legend_inches) * grid.nrows + 0.4))
    anchor_transform = axes.transAxes + ScaledTranslation(0, -0.45, figure.dpi_scale_trans)  # below the x-axis label
    axes.legend(handles, wrapped_labels, loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=anchor_transform)


def _convert_cells(cells: Sequence[Cell]) -> tuple[np.ndarray, np.ndarray | None]:
    """The values, and the standard deviations (None for one seed). An unmeasured value is NaN, which is not drawn."""
    values, stds = np.array([(cell.value, cell.std) for cell in cells], dtype=float).T
    return values, None if np.isnan(stds).all() else stds
