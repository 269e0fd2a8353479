import csv
import os
import re
import subprocess

import pytest

from sumlab.base.files import SHIPPED_DIRECTORY
from sumlab.config.loading import list_shipped_configs, load_config
from sumlab.experiments.plan import load_plan
from sumlab.experiments.tables import make_table

TABLES = [name for name in list_shipped_configs() if re.fullmatch(r"tables/\w+/(table|figure)\d", name)]


@pytest.fixture(scope="module")
def output_override(tmp_path_factory):
    return f"output_dir={tmp_path_factory.mktemp('runs')}"


def test_every_table_and_figure_with_results_is_shipped():
    gecsum = [*(f"table{number}" for number in range(1, 10)), *(f"figure{number}" for number in range(2, 6))]
    sentmask = [*(f"table{number}" for number in range(1, 6)), *(f"figure{number}" for number in range(4, 9))]
    assert set(TABLES) == {f"tables/gecsum/{name}" for name in gecsum} | {
        f"tables/sentmask/{name}" for name in sentmask
    }


def test_each_table_has_a_script_that_makes_it():
    scripts = sorted(SHIPPED_DIRECTORY.glob("scripts/*/*.sh"))
    for script, name in zip(scripts, TABLES, strict=True):
        assert script == SHIPPED_DIRECTORY / f"scripts/{name.removeprefix('tables/')}.sh"
        assert os.access(script, os.X_OK)
        commands = [line for line in script.read_text().splitlines() if not line.startswith("#")]
        assert commands == [f'exec "$(dirname "$0")/../sumlab.sh" table {name} "$@"']


def test_a_script_runs_from_any_directory(tmp_path):
    script = SHIPPED_DIRECTORY / "scripts/sentmask/table1.sh"
    stdout = subprocess.run([script, "size=smoke"], cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert "16,112" in stdout
    assert stdout == (tmp_path / "runs/tables/sentmask-table1-smoke/table.txt").read_text()


@pytest.mark.parametrize("size", ["paper", "base"])
@pytest.mark.parametrize("name", TABLES)
def test_larger_sizes_are_valid_and_a_dry_run_writes_nothing(name, size, tmp_path):
    plan = load_plan(name, [f"size={size}", "dry_run=true", f"output_dir={tmp_path}"])
    assert f"(size: {size})" in make_table(plan)
    assert not list(tmp_path.iterdir())
    assert all(config.data.corpus != "sample" for _, config in plan.list_jobs())
    if size == "paper":
        assert {config.data.overlap for _, config in plan.list_jobs()} == {"keep"}
    if size == "base" and plan.table.kind != "statistics":
        models = {(entry.prerequisites or entry.configs)[0].model.name for entry in plan.entries if entry.configs}
        assert models <= {"facebook/bart-base", "scratch"}


@pytest.mark.parametrize("name", TABLES)
def test_smoke(name, output_override):
    plan = load_plan(name, ["size=smoke", output_override])
    assert not {"bertscore", "bartscore"} & {metric for _, config in plan.list_jobs() for metric in config.metrics}
    make_table(plan)
    for suffix in ("txt", "md", "tex"):
        assert "(size: smoke)" in (plan.directory / f"table.{suffix}").read_text()
    with (plan.directory / "table.csv").open(encoding="utf-8-sig") as file:
        assert {row["size"] for row in csv.DictReader(file)} == {"smoke"}
    if plan.table.figure:
        assert (plan.directory / "figure.png").read_bytes().startswith(b"\x89PNG")
        assert (plan.directory / "figure.pdf").read_bytes().startswith(b"%PDF")
    if plan.table.report:
        assert ("<mark>" if "sentmask" in name else "Candidates") in (plan.directory / "report.html").read_text()


def test_a_finished_run_is_scored_again_only_for_a_new_metric(tmp_path):
    def make_smoke_table(name, *overrides):
        return make_table(load_plan(f"tables/gecsum/{name}", ["size=smoke", f"output_dir={tmp_path}", *overrides]))

    assert make_smoke_table("table5", "dry_run=true").count("to run") == 5
    make_smoke_table("table5")
    assert make_smoke_table("figure4", "dry_run=true").count("to score") == 2
    make_smoke_table("figure4")
    assert "0 of 5 runs" in make_smoke_table("table5", "dry_run=true")


def test_one_command_compares_a_users_config_with_its_unmasked_abstractor(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.yaml").write_text("extends: sentmask/smoke\nextractor: {name: lead}\n")
    plan = load_plan("tables/sentmask/unmasked", ["run=mine.yaml"])
    unmasked, masked = (config for _, config in plan.list_jobs())
    assert (unmasked.extractor, masked.extractor.name) == (None, "lead")
    assert unmasked.model_dump(exclude={"extractor", "output_dir"}) == masked.model_dump(
        exclude={"extractor", "output_dir"}
    )
    make_table(plan)
    assert "SentMask (extractor)" in (plan.directory / "report.html").read_text()


def test_no_shipped_sweep_of_a_training_setting_is_scored_on_test():
    plans = [load_plan(name, ["size=base"]) for name in TABLES]
    entries = [entry for plan in plans for entry in plan.entries if entry.settings]
    swept_on_test = {key for entry in entries if entry.configs[0].evaluate_on == "test" for key in entry.settings}
    assert swept_on_test == {"data.limit.train", "decoding.beams"}  # Figure 3 and Table 7, which choose nothing


def test_tables_share_their_runs():
    def get_directories(name):
        return {config.run_directory for _, config in load_plan(f"tables/gecsum/{name}").list_jobs()}

    assert get_directories("figure4") < get_directories("table2")
    assert get_directories("figure4") < get_directories("table7")
    assert len(get_directories("table7")) == 2 + 2 * 5


def test_the_papers_grid_has_every_combination():
    stages = [config.contrastive for _, config in load_plan("tables/gecsum/table9").list_jobs()]
    assert len(stages) == 1 + 2 * 8 + 3 * 8 + 3 * 8
    assert {(stage.reduction, stage.ranking_weight, stage.margin) for stage in stages} == {
        ("pairs", 100, 0.001),
        ("pairs", 100, 0.01),
    }


@pytest.mark.parametrize("size", ["paper", "base", "smoke"])
@pytest.mark.parametrize("name", [name for name in TABLES if "gecsum" in name])
def test_gecsum_rows_have_the_losses_that_their_labels_name(name, size):
    # Whether each of the reference, pseudo-summary and ranking losses is on.
    expected_losses = {"BRIO-Ctr": "001", "BRIO-Mul": "101", "w/o Ctr": "110", "w/o PST": "101", "w/o All": "100"}
    plan = load_plan(name, [f"size={size}"])
    for entry in filter(lambda entry: entry.configs and plan.table.kind != "statistics", plan.entries):
        config = (entry.prerequisites or entry.configs)[0]
        if config.method != "gecsum":  # tests/sumlab_baselines checks the comparison systems' rows
            continue
        stage = config.contrastive
        assert (stage is None) == (entry.label in ("BART", "PEGASUS", "Base", "Backbone"))
        if stage:
            weights = (stage.reference_weight, stage.pseudo_weight, stage.ranking_weight)
            assert "".join(str(int(weight > 0)) for weight in weights) == expected_losses.get(entry.label, "111")
            assert (stage.loss, stage.kl_weight, stage.candidates.do_sample) == ("margin", 0, False)
            assert stage.scorer in (["rouge"] if "BRIO" in entry.label else ["one_way", "two_way"])
            assert stage.rerank == (entry.label == "BRIO-Ctr")


def test_few_shot_runs_start_from_models_that_are_not_fine_tuned():
    configs = [config for _, config in load_plan("tables/gecsum/figure3").list_jobs()]
    assert {config.model.name for config in configs} == {"facebook/bart-large", "google/pegasus-large"}
    assert all(config.likelihood for config in configs)
    assert len(configs) == 4 * 2 * 3 * 5


@pytest.mark.parametrize(
    ("corpus", "model", "weights", "lengths"),
    [
        ("cnndm", "facebook/bart-large-cnn", (10, 0.001, 2.0), (60, 150)),
        ("xsum", "google/pegasus-xsum", (0.1, 0.1, 0.6), (15, 65)),
        ("samsum", "facebook/bart-large-cnn", (1, 0.1, 0.6), (15, 70)),
        ("meqsum", "facebook/bart-large", (1, 0.1, 0.6), (0, 50)),
    ],
)
def test_published_configs_have_the_authors_weights_and_the_papers_lengths(corpus, model, weights, lengths):
    config = load_config(f"gecsum/{corpus}")
    stage = config.contrastive
    assert (config.model.name, (stage.ranking_weight, stage.margin, stage.length_penalty)) == (model, weights)
    assert (config.decoding.min_length, config.decoding.max_length) == lengths
    assert (stage.scorer, stage.reduction, stage.eta, stage.lr) == ("one_way", "offsets", 2, 2e-5)
    assert (config.likelihood is None) == (corpus in ("cnndm", "xsum"))
