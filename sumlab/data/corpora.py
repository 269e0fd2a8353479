"""The named corpora: their columns, sizes and origins."""

import logging
import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from sumlab.base.errors import UserError
from sumlab.base.files import SHIPPED_DIRECTORY
from sumlab.data.cache import load_cached_split
from sumlab.data.config import CorpusName, DataConfig
from sumlab.data.directories import SplitFiles
from sumlab.data.downloads import download_archive, download_hub_splits
from sumlab.data.examples import SPLITS, Split
from sumlab.data.reading import Columns
from sumlab.data.releases import convert_emails, extract_split_files, find_workbook

log = logging.getLogger("sumlab")


@dataclass(frozen=True)
class Corpus:
    """The static description of a corpus."""

    columns: Columns
    sizes: tuple[int, int, int]
    """The row counts of train, validation and test, including empty rows."""
    origin: str | Path
    """The URL of the release, the name of a Hub data set, or a shipped directory."""
    subset: str | None = None
    open_release: Callable[[Path, Path], SplitFiles] = extract_split_files
    exact_sizes: bool = True
    empty_train_rows: int = 0
    """The number of empty training rows, which a copy may omit."""
    start_indices: dict[str, int] = field(default_factory=dict)
    """The first row of each split, for a release that is one table."""
    held_out_columns: tuple[str, ...] = ()
    """Additional reference columns, which the training split lacks."""


CORPORA: dict[CorpusName, Corpus] = {
    "cnndm": Corpus(Columns("article", "highlights"), (287_113, 13_368, 11_490), "abisee/cnn_dailymail", "3.0.0"),
    "xsum": Corpus(Columns("document", "summary"), (204_045, 11_332, 11_334), "EdinburghNLP/xsum"),
    "samsum": Corpus(Columns("dialogue", "summary"), (14_732, 818, 819), "knkarthick/samsum", empty_train_rows=1),
    "meqsum": Corpus(
        Columns("CHQ", "Summary", "File"),
        (400, 100, 500),
        "https://github.com/abachaa/MeQSum/raw/master/MeQSum_ACL2019_BenAbacha_Demner-Fushman.xlsx",
        open_release=find_workbook,
        start_indices={"test": 0, "train": 500, "validation": 900},
    ),
    "aeslc": Corpus(
        Columns("body", "subject"),
        (14_436, 1_960, 1_906),
        "https://github.com/ryanzhumich/AESLC/archive/master.zip",
        open_release=convert_emails,
        held_out_columns=("ann0", "ann1", "ann2"),
    ),
    "ms2": Corpus(
        Columns("abstract", "title", "docid", markup=r"</?(?:pop|int|out)> ?"),
        (16_112, 2_277, 2_045),
        "https://ai2-s2-ms2.s3-us-west-2.amazonaws.com/ms_data_2021-04-12.zip",
        exact_sizes=False,  # These are SentMask's sizes, after a length filter that the paper does not state.
    ),
    "sample": Corpus(Columns("source", "summary"), (100, 20, 30), SHIPPED_DIRECTORY / "data" / "sample"),
}


def load_corpus(name: CorpusName, config: DataConfig, cache: Path) -> dict[str, Split]:
    """A named corpus in its published splits, with their sizes checked."""
    files = _locate_files(name, config.path, cache)
    try:
        return _read_corpus(name, files, config, cache)
    except UserError as error:
        if not files or (directory := next(iter(files.values()))[0].parent).is_relative_to(cache):
            raise
        raise UserError(
            f"{error}. data.corpus={name} expects the complete release, with its own columns; "
            f"to use other data, set data.corpus=null data.path={config.path or directory}"
        ) from error


def _read_corpus(name: CorpusName, files: SplitFiles, config: DataConfig, cache: Path) -> dict[str, Split]:
    corpus = CORPORA[name]
    column_overrides = config.model_dump(include={"source", "summary", "id", "summary_list"}, exclude_none=True)
    columns = dict.fromkeys(SPLITS, replace(corpus.columns, **column_overrides))
    if set(columns["train"].summary_columns) & set(corpus.held_out_columns):
        columns["train"] = replace(columns["train"], summary=corpus.columns.summary)
    splits = {split: load_cached_split(files[split], columns[split], cache) for split in files}

    sizes = dict(zip(SPLITS, corpus.sizes, strict=True))
    if corpus.start_indices:
        table = splits["train"]
        _check_size(name, "the release", len(table), sum(corpus.sizes))
        return {split: table[start : start + sizes[split]] for split, start in corpus.start_indices.items()}
    for split, size in sizes.items():
        if split not in splits:
            raise UserError(f"{name}: this copy has no {split} split")
        omits_empty_rows = split == "train" and splits[split].is_complete.all()
        if not (omits_empty_rows and len(splits[split]) == size - corpus.empty_train_rows):
            _check_size(name, f"the {split} split", len(splits[split]), size)
    return splits


def _locate_files(name: CorpusName, path: str | None, cache: Path) -> SplitFiles:
    corpus = CORPORA[name]
    if path is not None:
        return _open_release(name, Path(path).expanduser(), cache)
    if isinstance(corpus.origin, Path):
        return _open_release(name, corpus.origin, cache)
    if root := os.environ.get("SUMLAB_DATA"):
        directory = Path(root).expanduser() / name
        if directory.is_dir() and (files := corpus.open_release(directory, cache)):
            return files
        log.warning("%s does not hold the %s release, so it is downloaded from %s", directory, name, corpus.origin)
    if "://" in corpus.origin:
        return _open_release(name, download_archive(corpus.origin, cache), cache)
    return download_hub_splits(corpus.origin, corpus.subset)


def _open_release(name: CorpusName, path: Path, cache: Path) -> SplitFiles:
    if not path.exists():
        raise UserError(f"{path}: no such file or directory")
    if files := CORPORA[name].open_release(path, cache):
        return files
    raise UserError(
        f"{path} does not hold the {name} release, which comes from {CORPORA[name].origin}; "
        "to use other data, set data.corpus=null"
    )


def _check_size(name: CorpusName, description: str, actual_size: int, expected_size: int) -> None:
    if actual_size == expected_size:
        return
    message = f"{name}: {description} has {actual_size:,} examples, where the published one has {expected_size:,}"
    if CORPORA[name].exact_sizes:
        raise UserError(message)
    log.warning(message)
