"""Formats a `ResultTable` as plain text, Markdown, LaTeX and CSV."""

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from sumlab.metrics.interface import Column
from sumlab.report.results import Cell, ResultRow, ResultTable, format_setting
from sumlab.report.spreadsheet import format_csv

NOT_MEASURED = "n/m"
NOTE_WIDTH = 110
LATEX_HEADER = r"% Needs \usepackage{booktabs,graphicx}."
LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}"}
    | {"†": r"$^\dagger$", "‡": r"$^\ddagger$", "±": r"$\pm$", "Δ": r"$\Delta$"}
)


def format_text(table: ResultTable) -> str:
    header, blocks = _format_grid(table)
    all_rows = [header, *(row for rows in blocks.values() for row in rows)]
    widths = [max(map(len, column)) for column in zip(*all_rows, strict=True)]

    def align_row(row: list[str]) -> str:
        return "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=False)])

    lines = [table.caption, "", align_row(header)]
    for block, rows in blocks.items():
        lines += [(f"-- {block} " if block else "").ljust(len(align_row(header)), "-"), *map(align_row, rows)]
    notes = [
        textwrap.fill(note, NOTE_WIDTH, subsequent_indent="  ", break_on_hyphens=False) for note in table.all_notes
    ]
    return "\n".join([*lines, "", *notes, ""])


def format_markdown(table: ResultTable) -> str:
    header, blocks = _format_grid(table)

    def join_cells(row: Sequence[str]) -> str:
        return f"| {' | '.join(row)} |"

    lines = [f"## {_escape_markdown(table.caption)}", "", join_cells([*map(_escape_markdown, header)])]
    lines.append(join_cells([":--", *["--:"] * (len(header) - 1)]))
    for block, rows in blocks.items():
        lines += [join_cells([f"**{_escape_markdown(block)}**", *[""] * (len(header) - 1)])] if block else []
        lines += [join_cells([*map(_escape_markdown, row)]) for row in rows]
    return "\n".join([*lines, "", *(f"- {_escape_markdown(note)}" for note in table.all_notes), ""])


def format_latex(table: ResultTable) -> str:
    header, blocks = _format_grid(table)

    def join_cells(row: Sequence[str]) -> str:
        numbers = (re.sub(r"^-(?=\d)", "$-$", _escape_latex(text)) for text in row[1:])
        return " & ".join([_escape_latex(row[0]), *numbers]) + r" \\"

    lines = [
        LATEX_HEADER,
        r"\begin{table*}",
        r"\centering",
        rf"\caption{{{_escape_latex(table.caption)}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}",
        r"\toprule",
        join_cells(header),
    ]
    for block, rows in blocks.items():
        heading = [rf"\multicolumn{{{len(header)}}}{{l}}{{\emph{{{_escape_latex(block)}}}}} \\"] if block else []
        lines += [r"\midrule", *heading, *map(join_cells, rows)]
    lines += [r"\bottomrule", r"\end{tabular}}", r"\par\smallskip\raggedright\footnotesize"]
    return "\n".join([*lines, *(rf"{_escape_latex(note)}\par" for note in table.all_notes), r"\end{table*}", ""])


def format_spreadsheet(table: ResultTable) -> str:
    """CSV with unrounded numbers. Empty columns are omitted, except those of the table's own values."""

    def build_record(row: ResultRow) -> dict[str, str | float | None]:
        record: dict[str, str | float | None] = {"block": row.block, "system": row.label}
        record |= {key: _convert_setting(row.settings[key]) if key in row.settings else None for key in swept_keys}
        record |= {"remark": row.remark, "discarded stages": row.discarded}
        for index, (column, cell) in enumerate(zip(table.columns, row.cells, strict=True)):
            numbers = {"": cell.value, " sd": cell.std, " p": cell.p_value, " paper": row.get_paper_number(index)}
            numbers |= {" difference": cell.difference} if table.shows_tests else {}
            record |= {column.heading + suffix: number for suffix, number in numbers.items()}
        return record | {
            "size": table.size,
            "runs": " ".join(str(run.path) if table.shows_tests else run.path.name for run in row.runs),
        }

    swept_keys = dict.fromkeys(key for row in table.rows for key in row.settings)
    records = [build_record(row) for row in table.rows]
    headings = {column.heading for column in table.columns}
    header = [key for key in records[0] if key in headings or any(record[key] not in (None, "") for record in records)]
    return format_csv([header, *([record[key] for key in header] for record in records)])


# The file name and the formatter, by format name.
FORMATS: dict[str, tuple[str, Callable[[ResultTable], str]]] = {
    "text": ("table.txt", format_text),
    "markdown": ("table.md", format_markdown),
    "latex": ("table.tex", format_latex),
    "csv": ("table.csv", format_spreadsheet),
}


def render_table_files(table: ResultTable) -> dict[str, bytes]:
    """The table in every format, by file name."""
    return {name: format_table(table).encode() for name, format_table in FORMATS.values()}


def _format_grid(table: ResultTable) -> tuple[list[str], dict[str, list[list[str]]]]:
    """The header, and the rows by block, as single-line strings. Index 0 of a row is its label."""
    labels = [f"{row.marked_name} ({row.remark})" if row.remark else row.marked_name for row in table.rows]
    columns = [["", *labels], *_format_columns(table)]
    header, *text_rows = ([*map(_collapse_whitespace, texts)] for texts in zip(*columns, strict=True))
    blocks: dict[str, list[list[str]]] = {}
    for row, texts in zip(table.rows, text_rows, strict=True):
        blocks.setdefault(_collapse_whitespace(row.block), []).append(texts)
    return header, blocks


def _format_columns(table: ResultTable) -> Iterator[list[str]]:
    """Yield each numeric column as its heading followed by one string per row."""
    for index, column in enumerate(table.columns):
        yield [column.heading, *("" if row.is_quoted else _format_cell(row.cells[index], column) for row in table.rows)]
        cells = [row.cells[index] for row in table.rows]
        if table.shows_tests and any(cell.difference is not None for cell in cells):
            yield ["Δ", *(_format_optional(cell.difference, f"+z,.{column.digits}f") for cell in cells)]
        if table.shows_tests and any(cell.p_value is not None for cell in cells):
            yield ["p", *(_format_optional(cell.p_value, ".3f") for cell in cells)]
        if any(index in row.paper_values for row in table.rows):
            yield ["paper", *(row.paper_values.get(index, "-") for row in table.rows)]


def _format_cell(cell: Cell, column: Column) -> str:
    if cell.value is None:
        return NOT_MEASURED
    spread = "" if cell.std is None else f" ± {cell.std:.{column.digits}f}"
    return f"{cell.value:z,.{column.digits}f}{spread}{'†' if cell.is_significant else ''}"


def _format_optional(value: float | None, format_spec: str) -> str:
    return "" if value is None else format(value, format_spec)


def _convert_setting(value: object) -> Any:
    return value if type(value) in (int, float) else format_setting(value)


def _collapse_whitespace(text: str) -> str:
    return " ".join(text.split())


def _escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&#~$]", r"\\\g<0>", _collapse_whitespace(text))


def _escape_latex(text: str) -> str:
    return _collapse_whitespace(text).translate(LATEX_ESCAPES)
