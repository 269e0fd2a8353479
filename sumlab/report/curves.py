"""Plots the training logs of runs, one image per stage."""

import base64
import io
from collections.abc import Iterator, Mapping
from itertools import cycle, product
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.ticker import MaxNLocator

from sumlab.base.filenames import LOG
from sumlab.base.files import read_jsonl
from sumlab.report.figures import COLORS, PLOT_STYLE, create_panels
from sumlab.runs.directory import RunDirectory

# Axis labels by the event and key of a log record. A stage has a panel for each key that it logs.
CURVES = {
    ("train", "loss"): "training loss",
    ("validation", "score"): "validation score",
    ("validation", "length"): "validation length (words)",
    ("train", "reward"): "reward",
    ("train", "kl"): "KL from the reference model",
    ("train", "candidate_length"): "candidate length (tokens)",
}
LINE_STYLES = ("solid", "dashed", "dotted")  # valid in both matplotlib and CSS


class LineStyle(NamedTuple):
    dashes: str
    color: str


class StagePlot(NamedTuple):
    """The legend is not part of the image: the page renders it as HTML, which wraps labels of any length."""

    stage: str
    image_url: str
    description: str
    legend: dict[str, LineStyle]


def plot_stages(runs: Mapping[str, RunDirectory]) -> Iterator[StagePlot]:
    styles = dict(zip(runs, cycle(LineStyle(*style) for style in product(LINE_STYLES, COLORS))))
    stages: dict[str, dict[str, list[dict[str, Any]]]] = {}
    for label, run in runs.items():
        for record in read_jsonl(run.path / LOG):
            stages.setdefault(record["stage"], {}).setdefault(label, []).append(record)
    for stage, logs in stages.items():
        curves: dict[str, dict[str, list[tuple[int, float]]]] = {}
        for ((event, key), name), (label, records) in product(CURVES.items(), logs.items()):
            if points := [(row["step"], row[key]) for row in records if row["event"] == event and key in row]:
                curves.setdefault(name, {})[label] = points
        if curves:
            legend = {label: styles[label] for label in logs}
            yield StagePlot(stage, _render_curves(curves, styles), ", ".join(curves), legend)


def _render_curves(curves: Mapping[str, Mapping[str, list[tuple[int, float]]]], styles: Mapping[str, LineStyle]) -> str:
    """Return an SVG data URL with one panel per curve name and one line per label."""
    with matplotlib.style.context(PLOT_STYLE):
        figure, panels = create_panels(len(curves))
        for axes, (name, series) in zip(panels, curves.items(), strict=True):
            for label, points in series.items():
                style, marker = styles[label], "." if len(points) < 50 else ""
                axes.plot(*zip(*points, strict=True), color=style.color, linestyle=style.dashes, marker=marker)
            axes.set(xlabel="step", ylabel=name)
            axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
        image = io.BytesIO()
        figure.savefig(image, format="svg")
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
