"""Grouping examples into batches of indices."""

from collections.abc import Callable, Sequence


def batch_sequentially(count: int, batch_size: int) -> list[range]:
    return [range(start, min(start + batch_size, count)) for start in range(0, count, batch_size)]


def batch_by_token_budget(sizes: Sequence[int], budget: int) -> list[list[int]]:
    """Batches of at most `budget` padded tokens, longest first so that an out-of-memory error occurs early."""
    batches: list[list[int]] = []
    for index in sorted(range(len(sizes)), key=lambda index: -sizes[index]):
        if not batches or (len(batches[-1]) + 1) * sizes[batches[-1][0]] > budget:
            batches.append([])
        batches[-1].append(index)
    return batches


def map_batches[Value](
    batches: Sequence[Sequence[int]], process_batch: Callable[[Sequence[int]], Sequence[Value]]
) -> list[Value]:
    """The results of `process_batch` on each batch, ordered by example index."""
    results = {index: value for batch in batches for index, value in zip(batch, process_batch(batch), strict=True)}
    return [results[index] for index in range(len(results))]
