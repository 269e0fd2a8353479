import hashlib
import io
import json
import os
import subprocess
import sys
import zipfile
from dataclasses import replace
from typing import get_args

import openpyxl
import pytest
from ruamel.yaml import YAML

from sumlab.base.errors import UserError
from sumlab.base.files import SHIPPED_DIRECTORY, write_text
from sumlab.data.config import CorpusName, DataConfig
from sumlab.data.corpora import CORPORA
from sumlab.data.examples import Example
from sumlab.data.splits import load_splits
from sumlab.data.stats import describe_splits

EMAILS = {
    "AESLC/enron/train/a.subject": "Body a.\nMore.\n\n@subject\nSubject a",
    "AESLC/enron/dev/b.subject": "Body b.\n\n@subject\nSubject b\n\n@ann0\nx\n\n@ann1\ny\n\n@ann2\nz",
    "AESLC/enron/test/c.subject": "Write to @subject now.\n\n@subject\nSubject c\n\n@ann0\nu\n\n@ann1\nv\n\n@ann2\nw",
}


def create_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def get_sizes(splits):
    return [len(split) for split in splits.values()]


@pytest.fixture
def serve_release(server, monkeypatch):
    """Point a corpus at a small release on the local server."""
    monkeypatch.delenv("SUMLAB_DATA", raising=False)
    monkeypatch.setattr("sumlab.data.downloads.INITIAL_BACKOFF_SECONDS", 0.001)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)

    def serve_release(name, content, headers=None, sizes=(1, 1, 1)):
        path = "/" + CORPORA[name].origin.rpartition("/")[2]
        server.pages[path] = (content, headers or {})
        monkeypatch.setitem(CORPORA, name, replace(CORPORA[name], origin=server.url + path, sizes=sizes))

    return serve_release


@pytest.mark.parametrize("name", get_args(CorpusName))
def test_each_corpus_has_a_config(name):
    assert name in CORPORA
    assert YAML(typ="safe").load(SHIPPED_DIRECTORY / "configs" / "datasets" / f"{name}.yaml")["data"] == {
        "corpus": name
    }


def test_sample_corpus_has_disjoint_splits(cache):
    splits = load_splits(DataConfig(corpus="sample"), cache)
    assert get_sizes(splits) == [100, 20, 30]
    assert not any(describe_splits(splits)["overlap"].values())


def test_aeslc_is_downloaded_once(serve_release, server, cache):
    serve_release("aeslc", create_zip(EMAILS))
    splits = load_splits(DataConfig(corpus="aeslc"), cache)
    assert splits["test"][0] == Example("c", "Write to @subject now.", ("Subject c",))
    splits = load_splits(DataConfig(corpus="aeslc", summary=["ann0", "ann2"]), cache)
    assert [split[0].references for split in splits.values()] == [("Subject a",), ("x", "z"), ("u", "w")]
    assert len(server.requests) == 1


def test_an_unpacked_copy_under_sumlab_data_needs_no_download(serve_release, server, tmp_path, cache, monkeypatch):
    serve_release("aeslc", b"")
    crlf = {name: text.replace("\n", "\r\n") for name, text in EMAILS.items()}
    zipfile.ZipFile(io.BytesIO(create_zip(crlf))).extractall(tmp_path / "aeslc")
    monkeypatch.setenv("SUMLAB_DATA", str(tmp_path))
    assert load_splits(DataConfig(corpus="aeslc"), cache)["train"][0] == Example("a", "Body a.\nMore.", ("Subject a",))
    assert not server.requests


def test_a_download_is_retried_with_exponential_backoff(serve_release, server, cache, monkeypatch):
    serve_release("aeslc", create_zip(EMAILS))
    server.error_statuses, delays = [503, 429, 500], []
    monkeypatch.setattr("time.sleep", delays.append)
    assert get_sizes(load_splits(DataConfig(corpus="aeslc"), cache)) == [1, 1, 1]
    assert delays == [0.001, 0.002, 0.004]
    assert server.user_agent.startswith("sumlab/")


def test_a_corrupt_download_or_extraction_is_rebuilt(serve_release, server, cache):
    serve_release("aeslc", create_zip(EMAILS))
    load_splits(DataConfig(corpus="aeslc"), cache)
    for path in (*cache.rglob("master.zip"), *cache.rglob("test.jsonl")):
        path.write_bytes(path.read_bytes().replace(b"Subject c", b"Subject X"))
    assert load_splits(DataConfig(corpus="aeslc"), cache)["test"][0].summary == "Subject c"
    assert len(server.requests) == 2


@pytest.mark.parametrize("empty_rows", [[], [{"dialogue": "", "summary": "z"}]])
def test_samsum_from_a_7z_with_or_without_its_empty_row(tmp_path, cache, monkeypatch, empty_rows):
    libarchive = pytest.importorskip("libarchive")
    monkeypatch.setitem(CORPORA, "samsum", replace(CORPORA["samsum"], sizes=(2, 1, 1)))
    path = tmp_path / "corpus.7z"
    with libarchive.file_writer(str(path), "7zip") as archive:
        archive.add_file_from_memory("README.txt", 1, b"x")
        for name, extra_rows in {"train": empty_rows, "val": [], "test": []}.items():
            content = json.dumps([{"id": name, "dialogue": f"A: {name}\r\nB: y", "summary": "z"}, *extra_rows]).encode()
            archive.add_file_from_memory(f"{name}.json", len(content), content)
    config = DataConfig(corpus="samsum", path=str(path))
    assert load_splits(config, cache)["validation"][0] == Example("val", "A: val\nB: y", ("z",))
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(UserError, match=r"not a \.7z archive"):
        load_splits(config, cache)


@pytest.mark.parametrize("columns", ["source,summary", "article,highlights"])
def test_other_data_under_sumlab_data_is_rejected_with_the_override(tmp_path, cache, monkeypatch, columns):
    directory = tmp_path / "cnndm" / "subset"
    for name in ("train", "validation", "test"):
        write_text(directory / f"{name}.csv", f"{columns}\n{name},b\n")
    monkeypatch.setenv("SUMLAB_DATA", str(tmp_path))
    with pytest.raises(UserError) as raised:
        load_splits(DataConfig(corpus="cnndm"), cache)
    assert str(raised.value).endswith(f"data.corpus=null data.path={directory}")


def test_ms2_tags_are_removed_and_size_mismatch_warns(serve_release, cache, caplog):
    review = json.dumps({"docid": "7", "title": "T", "abstract": "Low <int> vitamin K </int> , p < 0.05 . </out>"})
    files = {f"ms2/{name}_reviews.jsonl": review for name in ("training", "validation", "testing")}
    serve_release("ms2", create_zip(files), sizes=(2, 1, 1))
    assert load_splits(DataConfig(corpus="ms2", overlap="keep"), cache)["test"][0] == Example(
        "7", "Low vitamin K , p < 0.05 .", ("T",)
    )
    assert "the train split has 1 examples, where the published one has 2" in caplog.text


@pytest.mark.parametrize(
    ("content", "expected", "message"),
    [
        (create_zip(EMAILS), (1, 2, 1), "the validation split has 1 examples, where the published one has 2"),
        (create_zip(dict(list(EMAILS.items())[:2])), (1, 1, 1), "no test split"),
        (create_zip({"other.txt": ""}), (1, 1, 1), "does not hold the aeslc release"),
    ],
    ids=["size", "split", "other"],
)
def test_an_invalid_release_is_rejected(serve_release, cache, content, expected, message):
    serve_release("aeslc", content, sizes=expected)
    with pytest.raises(UserError, match=message):
        load_splits(DataConfig(corpus="aeslc"), cache)


def test_a_failed_download_is_not_cached(serve_release, server, cache):
    config, content = DataConfig(corpus="aeslc"), create_zip(EMAILS)
    serve_release("aeslc", content[:100], {"Content-Length": len(content)})
    with pytest.raises(UserError, match=r"could not download .*received 100 bytes"):
        load_splits(config, cache)
    assert len(server.requests) == 6
    serve_release("aeslc", b"<html>Sign in</html>", {"Content-Type": "text/html"})
    with pytest.raises(UserError, match="returned text/html, not an archive"):
        load_splits(config, cache)
    server.pages.clear()
    with pytest.raises(UserError, match=r"could not download .*404"):
        load_splits(config, cache)
    serve_release("aeslc", content)
    assert get_sizes(load_splits(config, cache)) == [1, 1, 1]


def test_hub_dataset_is_loaded(server, tmp_path, cache):
    commit, repository = "0" * 40, "lab/news"
    files = {f"{name}.csv": f"article,highlights\n{name} text,short\n".encode() for name in ("train", "dev", "test")}
    configs = [{"config_name": "v2", "data_files": [{"split": name[:-4], "path": name} for name in files]}]
    files["README.md"] = f"---\n{json.dumps({'configs': configs})}\n---\n".encode()
    tree = [{"type": "file", "path": name, "size": len(content), "oid": commit} for name, content in files.items()]
    info = {"id": repository, "sha": commit}
    api = {"": info, f"/revision/{commit}": info, f"/tree/{commit}": tree, f"/paths-info/{commit}": tree}
    server.pages |= {f"/api/datasets/{repository}{path}": (json.dumps(body).encode(), {}) for path, body in api.items()}
    for revision in ("main", commit):
        for name, content in files.items():
            headers = {"X-Repo-Commit": commit, "ETag": hashlib.sha1(content).hexdigest()}
            server.pages[f"/datasets/{repository}/resolve/{revision}/{name}"] = (content, headers)

    # HF_ENDPOINT is read at import, hence the subprocess. The two flags disable requests to other hosts.
    script = f"""
import datasets, pathlib
from sumlab.data.splits import DataConfig, load_splits
datasets.config.USE_PARQUET_EXPORT = datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
config = DataConfig(hub={repository!r}, subset="v2", source="article", summary="highlights")
print([split[0].source for split in load_splits(config, pathlib.Path({str(cache)!r})).values()])
load_splits(config.model_copy(update={{"subset": "v9"}}), pathlib.Path({str(cache)!r}))
"""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    environment |= {"HF_ENDPOINT": server.url, "HF_HOME": str(tmp_path / "hub"), "HF_HUB_DISABLE_TELEMETRY": "1"}
    result = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert result.stdout == "['train text', 'dev text', 'test text']\n", result.stderr
    assert "UserError: could not load lab/news from the Hub" in result.stderr


def test_real_meqsum(find_release, cache):
    [path] = find_release("meqsum").glob("*.xlsx")
    summaries = [row[2].strip() for row in openpyxl.load_workbook(path).active.values][1:]
    splits = load_splits(DataConfig(corpus="meqsum", path=str(path), overlap="keep"), cache)
    assert get_sizes(splits) == [400, 100, 500]
    assert [example.summary for name in ("test", "train", "validation") for example in splits[name]] == summaries


def test_real_samsum(find_release, cache, caplog):
    splits = load_splits(DataConfig(corpus="samsum", path=str(find_release("samsum")), overlap="keep"), cache)
    assert get_sizes(splits) == [14_731, 818, 819]
    assert describe_splits(splits)["overlap"]["train/test"] == 42
    assert "13828807" in caplog.text
    assert not any("\r" in example.source for example in splits["test"])


def test_real_aeslc(find_release, cache):
    config = DataConfig(corpus="aeslc", path=str(find_release("aeslc")), summary=["subject", "ann0", "ann1", "ann2"])
    splits = load_splits(config.model_copy(update={"overlap": "keep"}), cache)
    assert get_sizes(splits) == [14_436, 1_960, 1_906]
    assert [{len(example.references) for example in split} for split in splits.values()] == [{1}, {4}, {4}]


def test_real_documents_given_as_sentences(find_release, cache):
    directory = find_release("pubmed")
    with (directory / "val.jsonl").open(encoding="utf-8") as file:
        record = json.loads(file.readline())
    config = DataConfig(path=str(directory), source="text", summary_list="sentences")
    example = load_splits(config, cache)["validation"][0]
    assert example.source.split() == " ".join(record["text"]).split()
    assert example.summary.splitlines() == record["summary"]
