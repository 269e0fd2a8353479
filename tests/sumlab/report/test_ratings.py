import csv

import openpyxl
import pytest

from sumlab.base.errors import UserError
from sumlab.cli.commands import report as commands
from sumlab.experiments.kinds import ROW_BUILDERS
from sumlab.experiments.plan import load_plan
from sumlab.report.ratings import tally_sheets
from sumlab.report.sheets import StudyConfig, export_sheet


@pytest.fixture
def systems(create_run):
    return {"alpha": create_run("alpha", ["=good"] * 12), "beta": create_run("beta", ["poor\nwork"] * 12)}


@pytest.fixture
def export_study(systems, tmp_path):
    def export_with_options(**options):
        export_sheet(systems, ["fluency"], StudyConfig(documents=10, **options), tmp_path / "study")
        return tmp_path / "study"

    return export_with_options


def read_sheet(directory):
    with (directory / "sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def fill_sheet(directory, good, poor):
    header, *rows = read_sheet(directory)
    return [header, *([*row[:-1], good if "good" in row[3] else poor] for row in rows)]


def write_csv(path, rows, **dialect):
    with path.open("w", newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def compute_means(directory, *sheets):
    tally = tally_sheets(directory, sheets)
    return [tally.compute_cells(system)[0].value for system in ("alpha", "beta")]


def test_the_sheet_is_blind_shuffled_and_free_of_formulas(export_study):
    directory = export_study()
    _, *rows = read_sheet(directory)
    assert len(rows) == 20
    assert {row[3] for row in rows[::2]} == {"'=good", "poor work"}
    assert [row[2] for row in rows] != sorted((row[2] for row in rows), key=lambda source: int(source[7:-1]))
    assert not any(row[-1] for row in rows)
    for name in ("sheet.csv", "instructions.txt"):
        assert not any(system in (directory / name).read_text() for system in ("alpha", "beta"))


def test_exporting_again_overwrites_nothing(export_study):
    sheet = export_study() / "sheet.csv"
    sheet.write_text("half done")
    export_study()
    with pytest.raises(UserError, match="this study"):
        export_study(seed=1)
    assert sheet.read_text() == "half done"


def test_overwrite_replaces_the_sheet_and_keeps_returned_sheets(export_study, systems):
    directory = export_study()
    (directory / "returned/rater1.csv").write_text("ratings")
    export_sheet(systems, ["coherence"], StudyConfig(), directory, overwrite=True)
    assert read_sheet(directory)[0][-1] == "coherence"
    assert (directory / "returned/rater1.csv").read_text() == "ratings"


def test_ratings_are_averaged_over_sheets_however_they_were_saved(export_study, tmp_path):
    directory = export_study()
    header, *rows = fill_sheet(directory, "5,0", " 1 ")
    first = write_csv(
        tmp_path / "1.csv", [["My ratings"], [name.upper() for name in header], *rows[::-1]], delimiter=";"
    )
    book = openpyxl.Workbook()
    for row in fill_sheet(directory, 4.0, None):
        book.active.append(row)
    book.save(tmp_path / "2.xlsx")
    assert compute_means(directory, first, tmp_path / "2.xlsx") == [4.5, 1]
    assert tally_sheets(directory, [first, tmp_path / "2.xlsx"]).format_coverage("beta") == "10 of 20 ratings"


def test_preferences_add_up_to_the_number_of_documents(export_study, tmp_path):
    directory = export_study(scale=None)
    # One rater prefers alpha ten times. The other prefers beta five times, and stops.
    first = write_csv(tmp_path / "1.csv", fill_sheet(directory, "X", ""))
    second = write_csv(tmp_path / "2.csv", fill_sheet(directory, 0, 1)[:11])
    assert compute_means(directory, first, second) == pytest.approx([10 * 10 / 15, 10 * 5 / 15])


@pytest.mark.parametrize(
    ("scale", "good", "poor", "message"),
    [
        (5, 6, 1, "fluency is '6'; expected an integer from 1 to 5"),
        (5, 3.5, 1, "fluency is '3.5'"),
        (5, "", "", "contains no ratings"),
        (None, "x", "x", "two summaries marked"),
        (None, "4", "", "expected an x"),
    ],
)
def test_invalid_answers_are_refused(export_study, tmp_path, scale, good, poor, message):
    directory = export_study(scale=scale)
    with pytest.raises(UserError, match=message):
        compute_means(directory, write_csv(tmp_path / "1.csv", fill_sheet(directory, good, poor)))


def test_repeats_and_foreign_sheets_are_refused(export_study, systems, tmp_path):
    directory = export_study()
    rows = fill_sheet(directory, 5, 1)
    with pytest.raises(UserError, match="occurs twice"):
        compute_means(directory, write_csv(tmp_path / "1.csv", [*rows, rows[1]]))
    with pytest.raises(UserError, match="given twice"):
        compute_means(directory, *[write_csv(tmp_path / "1.csv", rows)] * 2)
    export_sheet(systems, ["fluency"], StudyConfig(seed=1), tmp_path / "other")
    with pytest.raises(UserError, match="not in this study's key"):
        compute_means(tmp_path / "other", tmp_path / "1.csv")


def test_export_and_tally_commands(systems, tmp_path, capsys):
    directory = tmp_path / "study"
    commands.export_ratings(
        [run.path for run in systems.values()], directory, "fluency", False, documents=3, scale=5, seed=0
    )
    with pytest.raises(UserError, match="contains no sheets"):
        commands.tally_ratings(directory, [])
    write_csv(directory / "returned/rater1.csv", fill_sheet(directory, 4, 2))
    commands.tally_ratings(directory, [])
    assert "alpha (3 of 3 ratings) 4.00" in " ".join(capsys.readouterr().out.split())


def test_a_table_of_ratings_is_empty_until_sheets_are_returned(write_table, create_run):
    plan = load_plan(write_table("kind: ratings\nrows: {A: {}, B: {set: {seed: 1}}}", columns="[fluency]"))
    for (_, config), prediction in zip(plan.list_jobs(), ["good", "poor"], strict=True):
        create_run(config.run_directory, [prediction] * 3)
    assert [row.cells[0].value for row in ROW_BUILDERS["ratings"](plan)] == [None, None]
    write_csv(plan.directory / "ratings/returned/rater1.csv", fill_sheet(plan.directory / "ratings", 4, 2))
    assert [row.cells[0].value for row in ROW_BUILDERS["ratings"](plan)] == [4, 2]
