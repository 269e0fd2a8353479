import pytest

from sumlab.base.errors import UserError
from sumlab.experiments.plan import load_plan
from sumlab.experiments.tables import make_table

TWO_ROWS = "rows: {Base: {set: {contrastive: null}}, Ours: {set: {contrastive.margin: 0.5}}}"


def list_configs(plan):
    return [config for _, config in plan.list_jobs()]


def test_overrides_reach_every_run_except_keys_that_a_row_sets(write_table):
    base, contrastive = list_configs(load_plan(write_table(TWO_ROWS), ["likelihood.epochs=7", "contrastive.eta=3"]))
    assert base.likelihood.epochs == contrastive.likelihood.epochs == 7
    assert base.contrastive is None
    assert (contrastive.contrastive.margin, contrastive.contrastive.eta) == (0.5, 3)


def test_an_override_does_not_enable_a_null_section():
    plan = load_plan("tables/sentmask/table3", ["extractor.share=0.3"])
    extractors = {entry.label: entry.configs[0].extractor for entry in plan.entries if entry.configs}
    assert extractors["BART"] is None
    assert extractors["SentMask-C"].share == 0.3


def test_only_settings_that_affect_results_change_the_directories(write_table):
    name = write_table(TWO_ROWS)
    plain, on_cpu, longer = (
        load_plan(name, overrides) for overrides in ([], ["machine.device=cpu"], ["likelihood.epochs=3"])
    )
    assert plain.directory == on_cpu.directory != longer.directory
    assert (
        list_configs(plain)[0].run_directory
        == list_configs(on_cpu)[0].run_directory
        != list_configs(longer)[0].run_directory
    )


def test_seeds_change_the_training_subset_and_not_the_test_set(write_table):
    seeded = list_configs(load_plan(write_table("rows: {Ours: {}}"), ["seeds=3", "seed=10"]))
    assert [(config.seed, config.data.limit.seed, config.data.seed) for config in seeded] == [
        (10, 0, 0),
        (11, 1, 0),
        (12, 2, 0),
    ]


def test_a_decoding_sweep_trains_once(write_table):
    row = "{from_trained: {likelihood: null, contrastive: null}, sweep: {decoding.beams: [2, 5]}}"
    trained, *decoded = list_configs(load_plan(write_table(f"rows: {{Ours: {row}}}")))
    assert trained.contrastive
    assert [(config.model.name, config.likelihood, config.decoding.beams) for config in decoded] == [
        (trained.output_dir, None, beams) for beams in (2, 5)
    ]


@pytest.mark.parametrize(
    ("body", "columns", "expected"),
    [
        ("rows: {A: {paper: '1 2'}}", "[rouge2,bleu]", [["2", "-"]]),
        ("rows: {A: {paper: '1 2'}}", "[rouge2]", [["2"]]),
        (
            "kind: correlation\nrows: {A: {paper: ['1 2', '3 4']}}",
            "[rouge2,bleu,rouge1]",
            [["4", "-", "3"], [], ["2", "-", "1"]],
        ),
    ],
)
def test_paper_values_stay_with_their_columns_under_an_override(body, columns, expected, write_table):
    [entry] = load_plan(write_table(body, "[rouge1, rouge2]"), [f"columns={columns}"]).entries
    assert entry.paper_values == expected


def test_smoke_keeps_the_paper_values_with_their_points(write_table):
    name = write_table("rows: {Ours: {sizes: {smoke: []}, sweep: {decoding.beams: [1, 2, 3]}, paper: ['1', '2', '3']}}")
    entries = load_plan(name, ["size=smoke"]).entries
    assert [(entry.system_name, entry.paper_values) for entry in entries] == [
        ("Ours beams=1", [["1"]]),
        ("Ours beams=3", [["3"]]),
    ]


@pytest.mark.parametrize(
    ("body", "overrides", "message"),
    [
        ("rows: {A: {swep: {}}}", [], "did you mean 'sweep'"),
        ("rows: {A: {set: {likelihood.epoch: 1}}}", [], "row 'A'.*did you mean 'epochs'"),
        ("rows: {A: {run: [gecsum/smok]}}", [], "did you mean 'gecsum/smoke'"),
        ("rows: {A: {paper: '1 2'}}", [], "needs 1 line"),
        ("rows: {A: {paper: 'high'}}", [], "not a number"),
        ("rows: {A: {against: Bse}, Base: {}}", [], "did you mean 'Base'"),
        ("rows: {A: {against: B}, B: {set: {evaluate_on: validation}}}", [], "different examples"),
        ("rows: {A: {quoted: true, paper: '1'}}", [], "rows to run"),
        ("rows: {A: {}, B: {quoted: true, set: {seed: 1}}}", [], "takes no settings"),
        ("rows: {A: {}}\nfigure: heatmap", [], "correlation"),
        ("rows: {A: {}}\nblocks: {a b: {}, A/B: {}}", [], "share a directory"),
        ("rows: {A: {against: B}, B: {}}", [], "same settings as its baseline"),
        ("rows: {A: {sweep: {data.limit.validation: [2, 3]}}}", [], "different examples"),
        ("rows: {A: {sweep: {evaluate_on: [test]}}}", [], "cannot be swept"),
        (TWO_ROWS, ["run=absent.yaml"], "absent.yaml"),
        (TWO_ROWS, ["size=smoke"], "no settings for the size smoke"),
        (TWO_ROWS, ["size=huge"], "'paper', 'base' or 'smoke'"),
        (TWO_ROWS, ["contrastive.margin=0.1"], "would change no run"),
    ],
)
def test_errors_are_reported_before_any_run(write_table, body, overrides, message):
    with pytest.raises(UserError, match=message):
        load_plan(write_table(body), overrides)


def test_an_unknown_column_and_a_runs_config_are_refused(write_table):
    with pytest.raises(UserError, match="did you mean 'bleu'"):
        load_plan(write_table(TWO_ROWS, columns="[blue]"))
    with pytest.raises(UserError, match="sumlab run"):
        load_plan("gecsum/smoke")


def test_a_later_rows_missing_file_stops_the_first_run(write_table, tmp_path):
    plan = load_plan(write_table("rows: {A: {}, B: {set: {data: {corpus: null, train: absent.csv}}}}"))
    with pytest.raises(UserError, match=r"absent\.csv"):
        make_table(plan)
    assert not (tmp_path / "runs/table-runs").exists()
