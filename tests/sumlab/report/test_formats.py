import csv
import io

import pytest

from sumlab.metrics.interface import Column
from sumlab.report.figures import PLOTTERS, render_figure
from sumlab.report.formats import format_latex, format_markdown, format_spreadsheet, format_text
from sumlab.report.results import QUOTED, Cell, ResultRow, ResultTable, format_system_name

SPECIAL_CHARACTERS = "=a|b & $\\frac{c$_<i>\n50%"
COLUMNS = [Column("R-1"), Column("BARTScore")]
RESULTS = ResultTable(
    "Mine (size: base)",
    COLUMNS,
    [
        ResultRow("Theirs", [Cell(), Cell()], paper_values={0: "25"}, remark=QUOTED),
        ResultRow("Ours", [Cell(48.456, 0.5, 0.01, is_better=True), Cell()], paper_values={0: "1,045.10†"}),
        ResultRow(SPECIAL_CHARACTERS, [Cell(1), Cell(-2.5)]),
    ],
    ["A note."],
)


def test_text_aligns_values_with_paper_values():
    lines = [" ".join(line.split()) for line in format_text(RESULTS).splitlines()]
    assert lines[2] == "R-1 paper BARTScore"
    assert lines[4:6] == ["Theirs (quoted) 25", "Ours 48.46 ± 0.50† 1,045.10† n/m"]


def test_markdown_escapes_special_characters():
    assert r"| =a\|b \& \$\\frac{c\$\_\<i\> 50% | 1.00 | - | -2.50 |" in format_markdown(RESULTS).splitlines()


def test_latex_escapes_special_characters():
    lines = format_latex(RESULTS).splitlines()
    label = r"=a\textbar{}b \& \$\textbackslash{}frac\{c\$\_\textless{}i\textgreater{} 50\%"
    assert label + r" & 1.00 & - & $-$2.50 \\" in lines
    assert r"Ours & 48.46 $\pm$ 0.50$^\dagger$ & 1,045.10$^\dagger$ & n/m \\" in lines


def test_csv_has_plain_numbers_and_no_formula():
    quoted, measured, escaped = csv.DictReader(io.StringIO(format_spreadsheet(RESULTS).removeprefix("\ufeff")))
    assert (quoted["remark"], quoted["R-1"], quoted["R-1 paper"]) == ("quoted", "", "25.0")
    assert [measured[key] for key in ("R-1", "R-1 sd", "R-1 p", "R-1 paper")] == ["48.456", "0.5", "0.01", "1045.1"]
    assert (escaped["system"], escaped["BARTScore"]) == ("'" + SPECIAL_CHARACTERS, "-2.5")


def test_a_line_figure_draws_the_sweep_and_a_horizontal_baseline():
    swept = [ResultRow("Ours", [Cell(10 * top)], settings={"top": top}) for top in (1, 3)]
    results = ResultTable("Mine", COLUMNS[:1], [*swept, ResultRow("Base", [Cell(7)])], [])
    [axes] = PLOTTERS["lines"](results).axes
    assert [list(line.get_ydata()) for line in axes.lines] == [[10, 30], [7, 7]]
    assert [tick.get_text() for tick in axes.get_xticklabels()] == ["1", "3"]


@pytest.mark.parametrize("kind", ["lines", "bars"])
def test_a_label_with_invalid_mathtext_is_drawn(kind):
    contents = render_figure(ResultTable(SPECIAL_CHARACTERS, COLUMNS, RESULTS.rows, []), kind)
    assert (contents["png"][:4], contents["pdf"][:4]) == (b"\x89PNG", b"%PDF")


@pytest.mark.parametrize("kind", ["lines", "bars"])
def test_a_long_legend_is_inside_the_figure_and_marks_discarded_stages(kind):
    rows = [ResultRow(f"{'A long label ' * 5}{index}", [Cell(index)], discarded="x" * index) for index in range(8)]
    figure = PLOTTERS[kind](ResultTable("Mine", COLUMNS[:1], rows, []))
    figure.draw_without_rendering()
    [axes] = figure.axes
    legend = axes.get_legend()
    assert all(figure.bbox.contains(*corner) for corner in legend.get_window_extent().corners())
    assert not legend.get_window_extent().overlaps(axes.bbox)
    assert [text.get_text().endswith("‡") for text in legend.get_texts()] == [False, *[True] * 7]


def test_swept_keys_are_shortened_only_if_unique():
    settings = {"likelihood.lr": 0.1, "contrastive.lr": 0.2, "model.lora": None}
    assert format_system_name("A", settings) == "A likelihood.lr=0.1 contrastive.lr=0.2 lora=null"
