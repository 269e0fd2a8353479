"""No stale result is served, and no file is lost."""

import json
import os
import sys
from pathlib import Path

import pytest
import torch

import sumlab
from sumlab.base import sources
from sumlab.base.errors import UserError
from sumlab.base.files import read_json, read_jsonl, write_json
from sumlab.config.yaml_text import parse_yaml
from sumlab.runs.directory import RunDirectory
from tests.sumlab.runs.helpers import LIKELIHOOD_ONLY, SIZES, flip_last_bits, read_files, run_until_step, truncate_file

pytestmark = pytest.mark.usefixtures("working_directory")
RUN = Path("runs/gecsum-smoke")
STAGE = RUN / "checkpoints/likelihood"


@pytest.fixture
def write_module(monkeypatch):
    """Write a user module as if the process were restarted afterwards."""
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    names = set()

    def write_and_unload(name, source):
        Path(f"{name}.py").write_text(source)
        names.add(name)
        for loaded_name in names:
            sys.modules.pop(loaded_name, None)
        sys.path_importer_cache.clear()

    yield write_and_unload
    for name in names:
        sys.modules.pop(name, None)


@pytest.fixture
def edit_source(monkeypatch):
    """Change the digest of one of sumlab's own source files."""
    compute_file_digest = sources.compute_file_digest

    def change_digest(suffix):
        monkeypatch.setattr(sources, "_loaded_sources", {})
        monkeypatch.setattr(
            sources, "compute_file_digest", lambda path: compute_file_digest(path) + "x" * path.match(suffix)
        )

    yield change_digest
    monkeypatch.undo()
    sources.refresh_package_digest()


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("gecsum/losses.py", ["contrastive"]),
        ("sumlab/ops/attention.py", ["likelihood", "contrastive"]),
        ("sumlab/cli/main.py", []),
    ],
)
def test_an_edit_retrains_only_the_stages_that_depend_on_it(path, expected, edit_source, trained_stages):
    sumlab.run("gecsum/smoke", *SIZES)
    edit_source(path)
    sumlab.run("gecsum/smoke", *SIZES, "output_dir=runs/edited")
    assert trained_stages[2:] == expected


def test_a_stage_resumes_after_an_upgrade_and_is_not_shared(edit_source, trained_stages):
    run_until_step(1, *LIKELIHOOD_ONLY)
    edit_source("sumlab/ops/attention.py")
    run = sumlab.run(*LIKELIHOOD_ONLY)
    assert [row["step"] for row in read_jsonl(run.path / "log.jsonl") if row["event"] == "train"] == [1, 2, 4]
    [upgrade] = run.environment["resumed_with"]
    assert upgrade["source"] != run.environment["source"]
    sumlab.run(*LIKELIHOOD_ONLY, "output_dir=runs/other")
    assert trained_stages == ["likelihood"] * 3


def test_a_finished_run_is_refused_after_its_starting_model_changes(small_model):
    small_model.float().save(Path("start"))
    arguments = [*LIKELIHOOD_ONLY, "model.name=start", "likelihood=null"]
    sumlab.run(*arguments)
    Path("start/README.md").write_text("notes")
    assert sumlab.run(*arguments).finished
    with torch.no_grad():
        next(small_model.parameters()).add_(1)
    small_model.save(Path("start"))
    with pytest.raises(UserError, match=r"model.name \(start\) has changed"):
        sumlab.run(*arguments)


def test_a_finished_run_is_refused_after_a_module_that_its_scorer_imports_changes(write_module):
    write_module("user_constants", "SIGN = 1")
    scorer = "from user_constants import SIGN\nscore = lambda model, sources, references, texts: [SIGN] * len(texts)"
    write_module("user_scorer", scorer)
    arguments = ["gecsum/smoke", *SIZES, "likelihood=null", "contrastive.scorer=user_scorer:score"]
    sumlab.run(*arguments)
    write_module("user_constants", "SIGN = -1")
    with pytest.raises(UserError, match=r"contrastive.scorer \(user_scorer:score\) has changed"):
        sumlab.run(*arguments)


def test_a_runs_own_config_resumes_it_unless_it_was_edited(trained_stages):
    run_until_step(1, *LIKELIHOOD_ONLY)
    sumlab.run(RUN / "config.yaml")
    sumlab.run(*LIKELIHOOD_ONLY, "output_dir=runs/other")
    assert trained_stages == ["likelihood"] * 2
    (RUN / "config.yaml").write_text((RUN / "config.yaml").read_text().replace("epochs: 2", "epochs: 3"))
    with pytest.raises(UserError, match=r"likelihood.epochs was 2 and is now 3"):
        sumlab.run(RUN / "config.yaml")


@pytest.mark.parametrize("content", ['{"name": "gym"}', '{"versions": 3}', "[]", "PATH=/bin"])
def test_another_tools_environment_file_does_not_mark_a_run(content):
    write_json(Path("mine/checkpoints/a/key"), 1)
    Path("mine/environment.json").write_text(content)
    files = read_files(Path("mine"))
    with pytest.raises(UserError, match="not a run directory"):
        sumlab.run(*LIKELIHOOD_ONLY, "output_dir=mine")
    assert read_files(Path("mine")) == files


def test_a_failed_start_keeps_the_files_that_the_user_added():
    Path("empty").mkdir()
    with pytest.raises(UserError):
        sumlab.run(*LIKELIHOOD_ONLY, "model.name=empty")
    paths = [RUN / "checkpoints/mine/weights.pt", RUN / "baseline/notes.json", RUN / ".draft.partial"]
    for path in paths:
        write_json(path, 1)
    sumlab.run(*LIKELIHOOD_ONLY, "likelihood=null")
    assert [*map(read_json, paths)] == [1, 1, 1]


def test_other_metrics_rescore_the_stored_predictions_and_a_failure_changes_nothing(write_module):
    arguments = ["sentmask/smoke", *SIZES, "extractor.name=lead", "likelihood=null"]
    run = sumlab.run(*arguments)
    files, inode = read_files(run.path), (run.path / "predictions.jsonl").stat().st_ino
    write_module("user_metric", "def score(predictions, references, sources):\n    raise ValueError('broken')")
    with pytest.raises(ValueError, match="broken"):
        sumlab.run(*arguments, "metrics=['user_metric:score']")
    assert read_files(run.path) == files
    for value in (3, 40):
        write_module("user_metric", f"score = lambda predictions, references, sources: [{value}] * len(sources)")
        sumlab.run(*arguments, "metrics=['user_metric:score']")
        assert run.metrics == run.baseline.metrics == {"user_metric:score": value}
    assert (run.path / "predictions.jsonl").stat().st_ino == inode
    assert read_json(run.path / "metrics.json")["truncation"] == {"test_sources": 1}


@pytest.mark.parametrize("override", ["metrics=[rogue]", "select_by=[rogue1]"])
def test_an_unknown_metric_is_refused_before_anything_is_written(override):
    with pytest.raises(UserError, match="did you mean 'rouge"):
        sumlab.run(*LIKELIHOOD_ONLY, override)
    assert not Path("runs").exists()


def test_select_by_takes_a_plugin(write_module):
    write_module("user_selection", "score = lambda predictions, references, sources: [7] * len(sources)")
    run = sumlab.run(*LIKELIHOOD_ONLY, "select_by=['user_selection:score']")
    assert run.validation_scores == {"likelihood": [7, 7, 7]}


@pytest.mark.parametrize("corrupt_file", [flip_last_bits, truncate_file])
def test_corrupt_cache_entries_are_recomputed_and_do_not_reach_a_run(corrupt_file, trained_stages):
    expected = sumlab.run(*LIKELIHOOD_ONLY)
    files = read_files(expected.path)
    for pattern in ("tokens/*/*", "predictions/*/*", "stages/*/best.safetensors"):
        for path in Path("runs/.cache").glob(pattern):
            corrupt_file(path)
    assert sumlab.run(*LIKELIHOOD_ONLY, "output_dir=runs/second").predictions == expected.predictions
    sumlab.run(*LIKELIHOOD_ONLY, "output_dir=runs/third")
    assert (trained_stages, read_files(expected.path)) == (["likelihood"] * 2, files)


@pytest.mark.parametrize("corrupt_file", [flip_last_bits, truncate_file])
def test_a_corrupt_checkpoint_is_recomputed_or_named(corrupt_file):
    expected = sumlab.run(*LIKELIHOOD_ONLY, "output_dir=other/run")
    run_until_step(3, *LIKELIHOOD_ONLY)
    corrupt_file(STAGE / "best.safetensors")
    with pytest.raises(UserError, match=r"best.safetensors is corrupt .*; delete it to"):
        sumlab.run(*LIKELIHOOD_ONLY)
    corrupt_file(STAGE / "latest.safetensors")
    assert sumlab.run(*LIKELIHOOD_ONLY).validation_scores == expected.validation_scores


def test_overlap_and_truncation_are_stored():
    rows = [{"source": "word " * length + str(length), "summary": "word " * length} for length in (1, 2, 3, 90, 99)]
    Path("train.jsonl").write_text("\n".join(map(json.dumps, rows)))
    Path("test.jsonl").write_text("\n".join(map(json.dumps, [rows[0], rows[4]])))
    data = "data={corpus: null, train: train.jsonl, validation: test.jsonl, test: test.jsonl}"
    run = sumlab.run(*LIKELIHOOD_ONLY, data, "model.max_summary_tokens=50")
    summary, record = read_json(run.path / "metrics.json"), read_jsonl(run.path / "log.jsonl")[0]
    assert summary["overlap"] == {"train_rows": 2, "excluded": True}
    assert summary["truncation"] == {"train_sources": 1 / 3, "train_references": 1 / 3, "test_sources": 0.5}
    assert (record["overlapping_train_rows"], record["truncated_test_sources"]) == (2, 0.5)
    assert "50.0% of test sources" in str(run)


def test_files_get_the_permissions_of_the_umask():
    previous_umask = os.umask(0o027)
    try:
        run = sumlab.run(*LIKELIHOOD_ONLY)
    finally:
        os.umask(previous_umask)
    assert {path.stat().st_mode & 0o777 for path in read_files(run.path)} == {0o640}


@pytest.mark.parametrize("source", ["hub", "private-models/start", "private-start"])
def test_the_card_names_a_hub_model_and_no_local_path(source, small_model, monkeypatch, working_directory):
    name, directory = source, Path(source)
    if source == "hub":
        name, repository = "lab/tiny", working_directory / "hub/models--lab--tiny"
        directory = repository / "snapshots" / ("0" * 40)
        (repository / "refs").mkdir(parents=True)
        (repository / "refs/main").write_text("0" * 40)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(repository.parent))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    small_model.float().save(directory)
    Path("private-glove.txt").write_text("word 1 2")
    options = ["extractor=null", "likelihood=null", f"model.name={name}", "gru.words.glove=private-glove.txt"]
    run = sumlab.run("sentmask/smoke", *SIZES, *options)
    card = (run.path / "model/README.md").read_text()
    header = parse_yaml(card.split("---")[1], "card")
    assert (header["library_name"], header.get("base_model")) == ("transformers", name if source == "hub" else None)
    for content in read_files(RunDirectory(run.path).path / "model").values():
        assert b"private-" not in content
        assert bytes(working_directory) not in content
