"""Sizes, lengths and overlap of splits."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np

from sumlab.data.examples import EMPTY_SOURCE_HASH, Split


def describe_splits(splits: Mapping[str, Split]) -> dict[str, Any]:
    """Statistics under each split's name, and under "overlap" how many documents each pair of splits shares.

    Words are separated by whitespace. Documents that differ only in case or spacing count as duplicates.
    """
    description: dict[str, Any] = {}
    source_hashes = {}
    for name, split in splits.items():
        description[name], source_hashes[name] = _describe_split(split)
    description["overlap"] = {f"{a}/{b}": len(source_hashes[a] & source_hashes[b]) for a, b in combinations(splits, 2)}
    return description


def _describe_split(split: Split) -> tuple[dict[str, Any], set[int]]:
    """A split's statistics and the hashes of its non-empty sources."""
    source_words, summary_words = [], []
    for example in split:
        source_words.append(len(example.source.split()))
        summary_words.append(len(example.summary.split()))
    source_hashes = [value for value in split.source_hashes.tolist() if value != EMPTY_SOURCE_HASH]
    unique_hashes = set(source_hashes)
    return {
        "examples": len(split),
        "source_words": _describe_lengths(source_words),
        "summary_words": _describe_lengths(summary_words),
        "empty_sources": source_words.count(0),
        "empty_summaries": summary_words.count(0),
        "repeated_sources": len(source_hashes) - len(unique_hashes),
    }, unique_hashes


def _describe_lengths(lengths: list[int]) -> dict[str, float]:
    values = np.array(lengths or [0])
    return {
        "mean": round(float(values.mean()), 1),
        "median": float(np.median(values)),
        "p95": round(float(np.percentile(values, 95)), 1),
        "max": int(values.max()),
    }
