import csv
import io

import pytest

from sumlab.base.errors import UserError
from sumlab.cli.main import main
from sumlab.experiments.comparisons import compare_runs
from sumlab.report.settings import find_differences

# Against "a b c d", these have a ROUGE-1 of 100, 75, 50 and 0.
FULL_MATCH, MOST_MATCH, HALF_MATCH, NO_MATCH = "a b c d", "a b c x", "a b x y", "w x y z"


@pytest.fixture
def create_group(create_run):
    """Write one run per seed, in which all 6 examples have that seed's prediction."""

    def write_group(name, predictions, *overrides, **options):
        return [
            create_run(f"{name}{seed}", [text] * 6, overrides=[f"seed={seed}", *overrides], **options).path
            for seed, text in enumerate(predictions)
        ]

    return write_group


def test_seeds_are_grouped_and_differing_keys_are_shown(create_group):
    base = create_group("base-seed", [NO_MATCH, HALF_MATCH], "contrastive=null")
    ours = create_group("ours-seed", [HALF_MATCH, FULL_MATCH], "likelihood.lr=0.5", discarded=["contrastive"])
    result = compare_runs(base[1], ours[0], base[0], ours[1], columns=["rouge1", "length"])
    lines = [" ".join(line.split()) for line in str(result).splitlines()]
    assert lines[2] == "R-1 Δ p Words Δ"
    # Both seeds gain 50 on all 6 examples, so p is the sign test's 2 / 2**6.
    assert lines[4:6] == [
        "base-seed* (2 seeds) 25.00 ± 35.36 4.0 ± 0.0",
        "ours-seed*‡ (2 seeds) 75.00 ± 35.36† +50.00 0.031 4.0 ± 0.0 +0.0",
    ]
    assert {"base-seed*: likelihood.lr=0.01 contrastive=null", "ours-seed*: likelihood.lr=0.5"} <= set(lines)


def test_p_values_are_corrected_over_rows_and_columns(create_group):
    groups = [
        create_group(name, [text], f"likelihood.epochs={epochs}")
        for name, text, epochs in [("a", NO_MATCH, 1), ("b", HALF_MATCH, 2), ("c", FULL_MATCH, 3)]
    ]
    _, *rows = compare_runs(*(path for [path] in groups), columns=["rouge1", "rouge2"]).table.rows
    assert [cell.p_value for row in rows for cell in row.cells] == pytest.approx([4 * 2 / 2**6] * 4)
    assert not any(cell.is_significant for row in rows for cell in row.cells)


def test_one_group_is_compared_with_its_baselines(create_group, create_run):
    paths = create_group("run", [MOST_MATCH, FULL_MATCH])
    for path in paths:
        create_run(path / "baseline", [HALF_MATCH] * 6)
    table = compare_runs(*paths).table
    assert [(row.label, row.cells[0].value) for row in table.rows] == [("run* (starting model)", 50), ("run*", 87.5)]
    assert [column.heading for column in table.columns] == ["R-1", "R-2", "R-L", "Words", "BLEU"]


def test_runs_that_start_from_the_seeds_of_one_group_form_a_group(create_group, create_run):
    parents = [*create_group("a", [NO_MATCH] * 2), *create_group("b", [NO_MATCH], "likelihood.lr=0.5")]
    paths = [
        create_run(f"more-{path.name}", [HALF_MATCH] * 6, overrides=[f"model.name={path}"]).path for path in parents
    ]
    assert [(row.label, len(row.runs)) for row in compare_runs(*paths).table.rows] == [("more-a*", 2), ("more-b0", 1)]


def test_identical_predictions_are_reported(create_group):
    paths = [*create_group("a", [HALF_MATCH]), *create_group("b", [HALF_MATCH], "contrastive=null")]
    assert "b0 has the same predictions as a0." in compare_runs(*paths).table.notes


def test_runs_named_by_a_digest_are_labeled_by_their_settings(create_group):
    paths = [
        path for lr in (0.1, 0.2) for path in create_group(f"table-runs/x{lr}", [NO_MATCH] * 2, f"likelihood.lr={lr}")
    ]
    assert [row.label for row in compare_runs(*paths).table.rows] == ["gecsum lr=0.1", "gecsum lr=0.2"]


def test_a_null_section_is_one_difference():
    settings = [{"a": 1, "b": None}, {"a": 1, "b.x": 1, "b.y": 2}, {"a": 1, "b.x": 1, "b.y": 3, "c": 4}]
    assert find_differences(settings) == [{"b": None}, {"b.y": 2}, {"b.y": 3}]


def test_runs_that_cannot_be_compared_are_refused(create_run):
    run = create_run("run", ["a"]).path
    for other, message in [
        (create_run("repeat", ["b"]), "same settings and seed"),
        (create_run("other-data", ["a"], ["Another source."], overrides=["seed=1"]), "different examples"),
        (create_run("other-rouge", ["a"], overrides=["seed=1", "metrics=[rouge-score]"]), "rouge-score"),
    ]:
        with pytest.raises(UserError, match=message):
            compare_runs(run, other.path)
    with pytest.raises(UserError, match="2 labels for 1 groups"):
        compare_runs(run, labels=["a", "b"])


def test_the_command_prints_and_writes_every_format(create_group, tmp_path, capsys):
    paths = [*create_group("a", [NO_MATCH]), *create_group("b", [HALF_MATCH], "likelihood.lr=0.5")]
    command = ["compare", *map(str, paths), "--labels", "A & co,=B", "--columns", "rouge1", "-o", str(tmp_path / "out")]
    assert main([*command, "--format", "csv"]) == 0
    _, row = csv.DictReader(io.StringIO(capsys.readouterr().out.removeprefix("\ufeff")))
    assert [row[key] for key in ("system", "likelihood.lr", "R-1 difference", "R-1 p")] == [
        "'=B",
        "0.5",
        "50.0",
        "0.03125",
    ]
    assert r"A \& co (1 seed) & 0.00 &  &  \\" in (tmp_path / "out/table.tex").read_text()
    (tmp_path / "out/table.md").write_text("mine")
    assert main(command) == 1
    assert (tmp_path / "out/table.md").read_text() == "mine"
    assert main([*command, "--overwrite"]) == 0
    assert "| =B (1 seed) | 50.00† | +50.00 | 0.031 |" in (tmp_path / "out/table.md").read_text()
