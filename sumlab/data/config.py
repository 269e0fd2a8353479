"""The `data` block of a config."""

import re
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from sumlab.base.section import Section

CorpusName = Literal["cnndm", "xsum", "samsum", "meqsum", "aeslc", "ms2", "sample"]
SummaryList = Literal["references", "sentences"]

# A named corpus defines all three splits, and the training data has exactly one origin.
_MUTUALLY_EXCLUSIVE_KEYS = (
    ("corpus", "hub"),
    ("corpus", "train"),
    ("corpus", "validation"),
    ("corpus", "test"),
    ("hub", "path"),
    ("hub", "train"),
    ("path", "train"),
)


class LimitConfig(Section):
    """Seeded subsets of the splits, kept in file order."""

    train: int | None = Field(None, ge=0)
    """The maximum number of training examples; 0 for a zero-shot run."""
    validation: int | None = Field(None, ge=1)
    """The maximum number of validation examples."""
    test: int | None = Field(None, ge=1)
    """The maximum number of test examples."""
    seed: int = Field(0, ge=0, lt=2**32)
    """The seed of the training subset only, so few-shot runs differ in their examples and share a test set."""


class DataConfig(Section):
    """The origin of the examples: a named corpus, a directory, a Hub data set or files."""

    corpus: CorpusName | None = None
    """A corpus by name. It is read from `path`, else from the directory that SUMLAB_DATA names, else downloaded."""
    path: str | None = None
    """The release file or directory of `corpus`; otherwise a `save_to_disk` directory, or one with a file per split."""
    hub: str | None = None
    """A data set on the Hugging Face Hub."""
    subset: str | None = None
    """The configuration of that data set, such as `3.0.0`."""
    train: str | None = None
    """The training file: CSV, TSV, JSON, JSON Lines, Parquet, Arrow, xlsx, `.source`, or a directory of `.txt`."""
    validation: str | float | None = None
    """The validation file, or a share to carve from train. Default: the data's own split, or else 0.1."""
    test: str | float | None = None
    """The test file, or a share to carve from train. Default: the data's own split, or else 0.1."""
    source: str | None = None
    """The column of documents. Default: `source`, or the corpus's own. A list in a cell is joined by newlines."""
    summary: str | list[str] | None = Field(None, min_length=1)
    """The column of summaries, or a list of columns for several references. Default: `summary`, or the corpus's own."""
    summary_list: SummaryList | None = None
    """What a list in a summary cell holds: several `references`, or the `sentences` of one."""
    id: str | None = None
    """The column of example ids. Default: `id` if there is one, or else examples are numbered from 1."""
    overlap: Literal["exclude", "keep"] = "exclude"
    """What to do with training rows whose source is in validation or test. `keep` also carves by row, not by source."""
    limit: LimitConfig = LimitConfig()
    """Seeded subsets of the splits."""
    seed: int = Field(0, ge=0, lt=2**32)
    """The seed of the carved splits, and of the subsets of validation and test."""

    @field_validator("validation", "test")
    @classmethod
    def _check_share(cls, value: str | float | None) -> str | float | None:
        if isinstance(value, float) and not 0 < value < 1:
            raise ValueError(f"give a file, or a share between 0 and 1, not {value:g}; `limit` takes a count")
        if isinstance(value, str) and re.fullmatch(r"0?[.,]\d+|[\d.]+ ?%", value):
            raise ValueError(f"{value!r} is text, which names a file; write a share as an unquoted number, such as 0.1")
        return value

    @model_validator(mode="after")
    def _check_exclusive_keys(self) -> Self:
        for first, second in _MUTUALLY_EXCLUSIVE_KEYS:
            if getattr(self, first) is not None and getattr(self, second) is not None:
                raise ValueError(f"data.{first} and data.{second} conflict; set data.{first}=null to use data.{second}")
        if self.subset is not None and self.hub is None:
            raise ValueError("data.subset needs data.hub")
        return self
