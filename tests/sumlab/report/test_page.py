from html.parser import HTMLParser

import pytest

from sumlab.base.errors import UserError
from sumlab.base.files import write_jsonl
from sumlab.report.page import render_report, split_by_selection, write_report
from sumlab.report.systems import open_runs

MARKUP = '<script>alert("x")</script> & <img src=x>'


class ParsedPage(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.urls, self.texts = set(), [], []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.urls += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text)


def test_the_page_is_self_contained_and_escapes_markup(create_run, tmp_path):
    run = create_run("run", [MARKUP], [MARKUP], sentences=[[0, len(MARKUP)]], selected=[0])
    write_jsonl(run.path / "candidates.jsonl", [{"id": "0", "candidates": [MARKUP, "worse"], "qualities": [-1, -2]}])
    write_jsonl(run.path / "log.jsonl", [{"stage": "likelihood", "event": "train", "step": 1, "loss": 2.0}])
    write_report({MARKUP: run}, tmp_path / "report.html")
    page = ParsedPage(tmp_path / "report.html")
    assert "script" not in page.tags
    assert [url.partition(";")[0] for url in page.urls] == ["data:image/svg+xml"]
    # The label three times, the source twice, the prediction and a candidate.
    assert page.texts.count(MARKUP) == 7


def test_selected_sentences_are_marked_in_place():
    row = {"source": "One. Two.\nThree.", "sentences": [[0, 4], [5, 9], [10, 16]], "selected": [2, 0]}
    assert [segment for segment in split_by_selection(row) if segment[0]] == [
        ("One.", True),
        (" Two.\n", False),
        ("Three.", True),
    ]


def test_a_baseline_is_shown_unless_a_run_duplicates_it(create_run, tmp_path):
    run, _, plain = create_run("run", ["a b"]), create_run("run/baseline", ["a"]), create_run("plain", ["a"])
    for runs, is_shown in [({"run": run}, True), ({"run": run, "plain": plain}, False)]:
        write_report(runs, tmp_path / "report.html")
        assert ("run (starting model)" in ParsedPage(tmp_path / "report.html").texts) == is_shown


def test_invalid_runs_and_outputs_are_refused(create_run, tmp_path):
    one, other = create_run("one", ["a"]), create_run("other", ["a"], ["Another source."])
    with pytest.raises(UserError, match="different examples"):
        write_report(open_runs([one.path, other.path]), tmp_path / "report.html")
    with pytest.raises(UserError, match="not the directory of a finished run"):
        open_runs([tmp_path])
    (tmp_path / "notes.html").write_text("mine")
    with pytest.raises(UserError, match="not an earlier report"):
        write_report({"one": one}, tmp_path / "notes.html")
    assert (tmp_path / "notes.html").read_text() == "mine"
    write_report({"one": one}, tmp_path / "notes.html", overwrite=True)
    assert "one" in ParsedPage(tmp_path / "notes.html").texts


def test_runs_with_one_name_keep_their_paths(create_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paths = [create_run(name, ["a"]).path for name in ("first/run", "second/run")]
    assert list(open_runs(paths)) == ["first/run", "second/run"]


def test_runs_named_by_a_digest_are_labeled_by_their_settings(create_run):
    settings = {
        "gecsum-sample-1f": "contrastive=null",
        "gecsum-sample-2e": "contrastive.margin=0.5",
        "gecsum-sample-3d": "contrastive.margin=0.25",
    }
    paths = [create_run(f"table-runs/{name}", ["a"], overrides=[setting]).path for name, setting in settings.items()]
    assert list(open_runs(paths)) == ["gecsum contrastive=null", "gecsum margin=0.5", "gecsum margin=0.25"]


def test_the_page_shows_what_a_stage_changed(create_run):
    run, _ = create_run("run", ["a b <c>", "x"]), create_run("run/baseline", ["a z <c>", "a"])
    record = {"stage": "contrastive", "step": 1}
    train, validation = {"loss": 2, "reward": 1, "kl": 0, "candidate_length": 5}, {"score": 3, "length": 4}
    write_jsonl(
        run.path / "log.jsonl", [record | {"event": "train"} | train, record | {"event": "validation"} | validation]
    )
    page = render_report({"run": run})
    assert "a <del>z </del>&lt;c&gt;" in page
    assert "a <ins>b </ins>&lt;c&gt;" in page
    assert "improved on 1 of 2 examples and worsened on 1" in page
    assert "validation length (words), reward, KL from the reference model, candidate length" in page
