import csv
import json
import logging
import shutil
from pathlib import Path

import pytest
import torch
import transformers
from filelock import FileLock

import sumlab
from sumlab.base.errors import UserError
from sumlab.base.files import read_jsonl
from sumlab.models.summarizer import Summarizer

PLUGINS = """
def shortest(model, sources, references, candidates):
    return [-len(text) for text in candidates]

def constant(scores, qualities):
    return scores.sum() * 0 + {value}
"""


pytestmark = pytest.mark.usefixtures("working_directory")


def write_csv(path, examples):
    with Path(path).open("w", newline="") as file:
        csv.writer(file).writerows([("question", "short"), *((row.source, row.summary) for row in examples)])


def write_user_config(method, sample, model):
    model.float().save(Path("start"))
    for name, examples in {"train": sample[:6], "dev": sample[6:8], "test": sample[8:11]}.items():
        write_csv(f"{name}.csv", examples)
    Path("mine.yaml").write_text(
        f"extends: {method}/default\n"
        "model: {name: start}\n"
        "data: {train: train.csv, validation: dev.csv, test: test.csv, source: question, summary: short}\n"
        "output_dir: runs/mine\n"
    )
    return ["mine.yaml", "decoding.max_length=8", "likelihood.epochs=1"]


@pytest.mark.parametrize(
    ("method", "small"),
    [("gecsum", []), ("sentmask", ["memsum={words: {pretrained: start, width: 8}, train: {epochs: 1}}"])],
)
def test_four_lines_lead_from_files_to_a_scored_model(method, small, sample, small_model):
    run = sumlab.run(*write_user_config(method, sample, small_model), *small)
    expected = {
        "config.yaml",
        "environment.json",
        "log.jsonl",
        "checkpoints",
        "model",
        "predictions.jsonl",
        "metrics.json",
    }
    assert expected <= {path.name for path in run.path.iterdir()}
    assert [row["source"] for row in run.predictions] == [example.source for example in sample[8:11]]
    texts = [row["source"] for row in run.predictions]
    assert sumlab.load("runs/mine").summarize(texts) == [row["prediction"] for row in run.predictions]
    card = (run.path / "model/README.md").read_text()
    assert ("needs `sumlab.load`" in card) == (method == "sentmask")
    assert "train.csv" not in card
    if method == "gecsum":
        assert transformers.AutoModelForSeq2SeqLM.from_pretrained(run.path / "model").generation_config.max_length == 8


def test_changed_file_contents_are_never_served_from_a_cache(sample, small_model, trained_stages):
    arguments = [*write_user_config("gecsum", sample, small_model), "contrastive=null"]
    sumlab.run(*arguments)
    write_csv("train.csv", sample[20:26])
    with pytest.raises(UserError, match="the train data differs"):
        sumlab.run(*arguments)
    sumlab.run(*arguments, "output_dir=runs/other")
    assert trained_stages == ["likelihood", "likelihood"]


def test_a_changed_config_is_refused_and_a_memory_switch_is_not(trained_stages):
    first = sumlab.run("gecsum/smoke", "contrastive=null")
    stored = (first.path / "config.yaml").read_text()
    with pytest.raises(UserError, match=r"likelihood.lr was 0.01 and is now 0.03"):
        sumlab.run("gecsum/smoke", "contrastive=null", "likelihood.lr=0.03")
    assert (first.path / "config.yaml").read_text() == stored
    again = sumlab.run("gecsum/smoke", "contrastive=null", "machine.train_tokens=50", "metrics=[rouge,bleu]")
    assert "bleu" in again.metrics
    assert trained_stages == ["likelihood"]


def test_runs_share_a_finished_stage_and_its_log(trained_stages):
    sumlab.run("gecsum/smoke", "contrastive=null", "output_dir=runs/a")
    second = sumlab.run("gecsum/smoke", "output_dir=runs/b")
    sumlab.run("gecsum/smoke", "contrastive=null", "seed=1", "output_dir=runs/c")
    assert trained_stages == ["likelihood", "contrastive", "likelihood"]
    log = read_jsonl(second.path / "log.jsonl")
    assert {record["stage"] for record in log} == {"data", "likelihood", "contrastive"}
    assert {"rank_accuracy", "score_spread", "distinct_candidates", "length", "empty"} <= log[-1].keys() | log[
        -2
    ].keys()


def test_the_user_is_told_when_the_starting_model_is_kept(caplog):
    with caplog.at_level(logging.INFO, "sumlab"):
        run = sumlab.run("gecsum/smoke", "contrastive=null", "likelihood.lr=1e-12")
    assert run.discarded_stages == ["likelihood"]
    outcome = json.loads((run.path / "metrics.json").read_text())["stages"]["likelihood"]
    assert outcome == {"kept": False, "step": 6, "gain": 0, "standard_error": 0}
    assert "the starting model is kept" in caplog.text
    assert "of the train sources exceed" in caplog.text


def test_a_run_that_never_began_does_not_hold_its_directory():
    Path("empty").mkdir()
    with pytest.raises(UserError, match=r"empty has no config.json"):
        sumlab.run("gecsum/smoke", "model.name=empty")
    assert sumlab.run("gecsum/smoke", "contrastive=null").finished


def test_two_runs_cannot_share_a_directory():
    with FileLock("runs/gecsum-smoke/.lock"), pytest.raises(UserError, match="another run is using"):
        sumlab.run("gecsum/smoke")


@pytest.mark.parametrize("name", ["notes.txt", "config.yaml"])
def test_a_directory_of_the_users_own_is_left_alone(name):
    Path("mine").mkdir()
    Path("mine", name).write_text("format: 1\nextends: gecsum/smoke")
    with pytest.raises(UserError, match="not a run directory"):
        sumlab.run("gecsum/smoke", "output_dir=mine")
    assert [path.name for path in Path("mine").iterdir()] == [name]
    assert Path("mine", name).read_text() == "format: 1\nextends: gecsum/smoke"


def test_a_users_scorer_and_loss_plug_in_and_edits_to_them_count(monkeypatch, trained_stages):
    monkeypatch.syspath_prepend(Path.cwd())
    plugins = ["contrastive.scorer=my_plugins:shortest", "contrastive.loss=my_plugins:constant"]
    Path("my_plugins.py").write_text(PLUGINS.format(value=7))
    run = sumlab.run("gecsum/smoke", *plugins)
    row = read_jsonl(run.path / "candidates.jsonl")[0]
    assert row["qualities"] == sorted((-len(text) for text in row["candidates"]), reverse=True)
    assert read_jsonl(run.path / "log.jsonl")[-2]["ranking"] == pytest.approx(7)
    Path("my_plugins.py").write_text(PLUGINS.format(value=88))
    sumlab.run("gecsum/smoke", *plugins, "output_dir=runs/edited")
    assert trained_stages.count("contrastive") == 2


@pytest.mark.parametrize("loss", ["slic_rank", "slic_margin", "listmle"])
def test_a_reranker_trains_with_each_loss_and_picks_a_candidate(loss):
    run = sumlab.run("gecsum/smoke", f"contrastive={{rerank: true, scorer: rouge, loss: {loss}}}")
    reranker, [row, *_] = sumlab.load(run.path), run.predictions
    assert reranker.summarize([row["source"]]) == [row["prediction"]]
    assert row["prediction"] in reranker.generator.candidates([row["source"]], count=4, diversity_penalty=0)[0]


@pytest.mark.parametrize("abstractor", ["transformer", "gru"])
def test_gecsum_trains_a_finished_sentmask_run(abstractor):
    sumlab.run("sentmask/smoke", f"abstractor={abstractor}", "output_dir=runs/masked")
    run = sumlab.run("gecsum/smoke", "model.name=runs/masked", "likelihood=null")
    assert any(record.get("ranking", 0) > 0 for record in read_jsonl(run.path / "log.jsonl"))
    assert json.loads((run.path / "model/sumlab.json").read_text())["kind"] == "sentmask"
    [row, *_] = run.predictions
    assert row["selected"]
    assert sumlab.load(run.path).summarize([row["source"]]) == [row["prediction"]]


def test_tensorboard_gets_the_log():
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    run = sumlab.run("gecsum/smoke", "contrastive=null", "trackers=[tensorboard]")
    events = EventAccumulator(str(run.path / "tensorboard")).Reload().Scalars("likelihood/train/loss")
    logged = [record["loss"] for record in read_jsonl(run.path / "log.jsonl") if "loss" in record]
    assert [event.value for event in events] == pytest.approx(logged)


def test_a_run_whose_weights_were_deleted_still_refuses_another_config():
    lead = ["sentmask/smoke", "extractor.name=lead", "abstractor=null"]
    shutil.rmtree(sumlab.run(*lead).path / "model")
    with pytest.raises(UserError, match="holds another run"):
        sumlab.run(*lead, "extractor.top=1")


@pytest.mark.parametrize("abstractor", ["transformer", "gru"])
def test_bfloat16_and_the_memory_switches_run_through_every_stage(abstractor):
    machine = "machine={precision: bfloat16, checkpoint_activations: true, candidate_chunk: 2}"
    short = [machine, "data.limit={train: 4, validation: 1, test: 1}"]
    sumlab.run("sentmask/smoke", f"abstractor={abstractor}", "output_dir=runs/masked", *short)
    run = sumlab.run("gecsum/smoke", "model.name=runs/masked", "likelihood=null", *short)
    assert 0 < read_jsonl(run.path / "log.jsonl")[-2]["loss"] < 100


@pytest.mark.parametrize(
    ("capability", "min_parameters", "precision", "expected"),
    [
        ("avx512_bf16", 0, "auto", True),
        ("amx_bf16", 0, "auto", True),
        ("avx2", 0, "auto", False),
        ("amx_bf16", 10**9, "auto", False),
        ("amx_bf16", 0, "float32", False),
    ],
)
def test_a_cpu_with_bfloat16_uses_it_for_gradients_only(monkeypatch, capability, min_parameters, precision, expected):
    modes, encode_sources = set(), Summarizer.encode_sources

    def record_mode(model, sources):
        modes.add((torch.is_grad_enabled(), torch.is_autocast_enabled("cpu")))
        return encode_sources(model, sources)

    monkeypatch.setattr(Summarizer, "encode_sources", record_mode)
    monkeypatch.setattr("torch.cpu.get_capabilities", lambda: {capability: True})
    monkeypatch.setattr("sumlab.runtime.devices.MIN_CPU_BFLOAT16_PARAMETERS", min_parameters)
    machine = f"machine={{device: cpu, precision: {precision}}}"
    sumlab.run("gecsum/smoke", machine, "data.limit={train: 2, validation: 1, test: 1}")
    assert modes == {(True, expected), (False, False)}


def test_a_float32_run_does_not_reuse_a_stage_with_bfloat16_gradients(monkeypatch, trained_stages):
    monkeypatch.setattr("sumlab.runtime.devices.has_cpu_bfloat16", lambda: True)
    monkeypatch.setattr("sumlab.runtime.devices.MIN_CPU_BFLOAT16_PARAMETERS", 0)
    overrides = ["contrastive=null", "machine.device=cpu", "data.limit={train: 2, validation: 1, test: 1}"]
    for precision in ("auto", "float32"):
        sumlab.run("gecsum/smoke", *overrides, f"machine.precision={precision}", f"output_dir=runs/{precision}")
    assert trained_stages == ["likelihood", "likelihood"]


def test_minimum_bayes_risk_applies_to_the_baseline_the_predictions_and_the_export():
    run = sumlab.run("gecsum/smoke", "likelihood=null", "contrastive.lr=1e-12", "mbr.candidates.count=3")
    sources, predictions = ([row[key] for row in run.predictions] for key in ("source", "prediction"))
    assert sumlab.load(run.path).summarize(sources) == predictions
    assert sumlab.load(run.path, mbr=False).summarize(sources) != predictions
    assert run.baseline.predictions == run.predictions
