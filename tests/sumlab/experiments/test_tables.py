import csv

import pytest

from sumlab.base.errors import UserError
from sumlab.experiments.kinds import ROW_BUILDERS, select_best_entries
from sumlab.experiments.notes import build_notes
from sumlab.experiments.plan import load_plan
from sumlab.experiments.tables import make_table
from sumlab.report.outputs import MANIFEST

# Against "a b c d", these have a ROUGE-1 of 100, 50 and 0.
FULL_MATCH, HALF_MATCH, NO_MATCH = "a b c d", "a b x y", "w x y z"
TWO_ROWS = "rows: {Base: {set: {contrastive: null}}, Ours: {against: Base}}"


@pytest.fixture
def create_plan(write_table, finish_job, monkeypatch):
    """Plan a table whose runs have all finished, with the contrastive stage discarded in seed 1."""
    monkeypatch.setattr("sumlab.experiments.tables.execute_run", lambda config: None)

    def create_finished_plan(body):
        plan = load_plan(write_table(body))
        for _, config in plan.list_jobs():
            discarded = ["contrastive"] if config.contrastive and config.seed == 1 else []
            finish_job(config, [HALF_MATCH] * 3, discarded=discarded)
        return plan

    return create_finished_plan


def test_a_sweep_chooses_on_validation_by_default_and_tests_only_its_choice(write_table, finish_job):
    rows = "{Base: {set: {contrastive: null}}, Ours: {sweep: {contrastive.margin: [0.1, 0.2, 0.3]}, against: Base}}"
    plan = load_plan(write_table(f"rows: {rows}"))
    for (_, config), prediction in zip(plan.list_jobs(), [NO_MATCH, HALF_MATCH, FULL_MATCH, NO_MATCH], strict=True):
        assert config.evaluate_on == "validation"
        finish_job(config, [prediction] * 12)
    [baseline], [chosen] = (entry.configs for entry in select_best_entries(plan))
    assert (chosen.contrastive.margin, chosen.evaluate_on) == (0.2, "test")
    finish_job(baseline, [NO_MATCH] * 12)
    finish_job(chosen, ["a x y z"] * 12)
    assert [(row.remark, row.cells[0].value, row.cells[0].is_significant) for row in ROW_BUILDERS["grid"](plan)] == [
        *(("validation", value, False) for value in (0, 50, 100, 0)),
        ("test", 0, False),
        ("chosen; test", 25, True),
    ]


@pytest.mark.parametrize(
    ("abstractors", "expected"),
    [(["gru", "null"], ""), (["gru", "transformer"], "Transformers start from: lab/transformer. ")],
)
def test_the_provenance_note_names_only_models_that_are_loaded(abstractors, expected, write_table, finish_job):
    rows = ", ".join(f"Row {name}: {{set: {{abstractor: {name}, model.name: lab/{name}}}}}" for name in abstractors)
    plan = load_plan(write_table(f"rows: {{{rows}}}"), ["run=sentmask/smoke"])
    for _, config in plan.list_jobs():
        finish_job(config, [HALF_MATCH] * 3)
    assert (
        build_notes(plan, [])[0] == f"{expected}Training examples: at most 24. Examples scored: 3 of sample test data."
    )


def test_a_discarded_stage_is_marked_in_every_format_and_the_report_has_every_seed(create_plan):
    plan = create_plan(f"{TWO_ROWS}\nseeds: 2\nreport: true")
    make_table(plan)
    for suffix, mark in [("txt", "‡"), ("md", "‡"), ("tex", r"$^\ddagger$")]:
        text = " ".join((plan.directory / f"table.{suffix}").read_text().split())
        assert f"Ours{mark}" in text
        assert f"Base{mark}" not in text
        assert "Ours (contrastive in 1 of 2 seeds)" in text
    with (plan.directory / "table.csv").open(encoding="utf-8-sig") as file:
        assert [row["discarded stages"] for row in csv.DictReader(file)] == ["", "contrastive in 1 of 2 seeds"]
    page = (plan.directory / "report.html").read_text()
    assert "<th>Ours, seed 0</th>" in page
    assert "<th>Ours, seed 1<small>‡ contrastive stage discarded" in page


def test_rows_derived_from_a_discarded_stage_are_marked(create_plan):
    rows = (
        "{A: {from_trained: {likelihood: null, contrastive: null}}, B: {set: {contrastive: null}}, C: {gain: [B, A]}}"
    )
    rows = ROW_BUILDERS["scores"](create_plan(f"rows: {rows}\nset: {{seed: 1}}"))
    assert [row.marked_name for row in rows] == ["A‡", "B", "C‡"]


@pytest.mark.parametrize("name", ["table.tex", "report.html"])
def test_an_edited_output_is_replaced_only_with_overwrite(create_plan, name):
    plan = create_plan(f"{TWO_ROWS}\nreport: true")
    make_table(plan)
    make_table(plan)
    path = plan.directory / name
    generated = path.read_text()
    path.write_text(generated + "% edited")
    with pytest.raises(UserError, match=f"{name} was edited.*--overwrite"):
        make_table(plan)
    assert path.read_text().endswith("% edited")
    make_table(plan, overwrite=True)
    assert path.read_text() == generated


def test_a_foreign_figure_stops_the_table_before_any_run(write_table, tmp_path):
    plan = load_plan(write_table(f"{TWO_ROWS}\nfigure: bars"))
    plan.directory.mkdir(parents=True)
    (plan.directory / "figure.pdf").write_text("mine")
    with pytest.raises(UserError, match=r"figure\.pdf"):
        make_table(plan)
    assert not (tmp_path / "runs/table-runs").exists()


def test_outputs_from_before_the_manifest_are_recognized(create_plan):
    plan = create_plan(TWO_ROWS)
    make_table(plan)
    (plan.directory / MANIFEST).unlink()
    (plan.directory / "table.txt").write_text("an earlier layout")
    assert make_table(plan) == (plan.directory / "table.txt").read_text()


def test_a_plugin_metric_is_a_column(write_table, tmp_path, monkeypatch):
    (tmp_path / "column_plugin.py").write_text(
        "def count_references(predictions, references, sources):\n    return [7 * len(group) for group in references]\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    name = write_table("rows: {A: {set: {likelihood: null, contrastive: null}}}", "['column_plugin:count_references']")
    assert "count_references ------------------- A 7.0000" in " ".join(make_table(load_plan(name)).split())
