import os
import time
from pathlib import Path

import pytest

import sumlab
from sumlab.base.cache import list_cache, locate_cache_entry, prune_cache, register_cache_user
from sumlab.base.errors import UserError
from sumlab.base.files import write_text
from sumlab.cli.main import main
from sumlab.train.state import TrainingState
from tests.sumlab.runs.helpers import LIKELIHOOD_ONLY, read_files


def create_entry(cache, kind, digit, age_days):
    path = cache / kind / (digit * 32)
    write_text(path / "batch", "12345")
    os.utime(path, (time.time() - age_days * 86_400,) * 2)
    return path


def test_pruning_keeps_recent_entries_and_those_of_a_live_run(tmp_path):
    stale, reused, recent = (create_entry(tmp_path, "tokens", *pair) for pair in [("a", 40), ("b", 40), ("c", 10)])
    download = create_entry(tmp_path, "downloads", "d", 40)
    write_text(tmp_path / "tokens/notes.txt", "not an entry")
    with register_cache_user(tmp_path):
        locate_cache_entry(tmp_path, "tokens", reused.name)
        assert [entry.path for entry in prune_cache(tmp_path, dry_run=True)] == [stale]
        assert [(entry.path, entry.byte_count) for entry in prune_cache(tmp_path, 0)] == [(stale, 5), (recent, 5)]
    assert [entry.path for entry in prune_cache(tmp_path)] == [download]
    assert {path.name for path in tmp_path.glob("tokens/*")} == {reused.name, "notes.txt"}


def test_another_directory_is_not_pruned(tmp_path):
    path = create_entry(tmp_path, "photos", "a", 99)
    with pytest.raises(UserError, match="is not a sumlab cache"):
        prune_cache(tmp_path)
    assert path.exists()


def test_pruning_at_every_step_does_not_disturb_a_run(working_directory, monkeypatch, capsys):
    expected = sumlab.run(*LIKELIHOOD_ONLY)
    pruned_kinds, update = set(), TrainingState.update

    def prune_and_update(state, rate):
        pruned_kinds.update(entry.kind for entry in prune_cache(older_than_days=0))
        return update(state, rate)

    monkeypatch.setattr(TrainingState, "update", prune_and_update)
    run = sumlab.run(*LIKELIHOOD_ONLY, "likelihood.validate_every=end", "output_dir=runs/second")
    assert run.validation_scores["likelihood"][-1] == expected.validation_scores["likelihood"][-1]
    assert {"stages", "predictions"} <= pruned_kinds

    files = read_files(run.path)
    monkeypatch.setattr("sumlab.runtime.process.configure_process", lambda: None)
    assert main(["cache", "list"]) == 0
    assert capsys.readouterr().out.splitlines()[-1].split()[:2] == ["total", str(len(list_cache()))]
    assert main(["cache", "prune", "--older-than", "0"]) == 0
    assert (read_files(Path("runs/.cache")), read_files(run.path)) == ({}, files)
