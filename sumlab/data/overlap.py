"""Duplicate sources: carving held-out splits without separating them, and finding them across splits."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from sumlab.data.examples import EMPTY_SOURCE_HASH, Split


def find_overlap(split: Split, other_splits: Iterable[Split]) -> NDArray[np.bool_]:
    """For each example of `split`, whether its source is non-empty and occurs in one of `other_splits`."""
    hashes = split.source_hashes
    other_hashes = np.concatenate([hashes[:0], *(other.source_hashes for other in other_splits)])
    return np.isin(hashes, other_hashes) & (hashes != EMPTY_SOURCE_HASH)


def select_source_groups(source_hashes: NDArray[np.uint64], row_count: int) -> NDArray[np.bool_]:
    """A mask of up to `row_count` rows that contains either all rows of a source or none.

    Sources are taken in order of first occurrence, skipping any whose rows exceed the remaining count, so the mask is
    the first `row_count` rows whenever that separates no duplicates. If no source fits, the smallest is taken.
    """
    _, first_indices, inverse = np.unique(source_hashes, return_index=True, return_inverse=True)
    # A group's id is the index of its first row. Each empty source is a group by itself.
    group_ids = np.where(source_hashes == EMPTY_SOURCE_HASH, np.arange(len(source_hashes)), first_indices[inverse])
    unique_ids, group_sizes = np.unique(group_ids, return_counts=True)
    selected_ids = []
    for group_id, group_size in zip(unique_ids.tolist(), group_sizes.tolist(), strict=True):
        if group_size <= row_count:
            selected_ids.append(group_id)
            row_count -= group_size
    return np.isin(group_ids, selected_ids or unique_ids[np.argsort(group_sizes, kind="stable")[:1]])
