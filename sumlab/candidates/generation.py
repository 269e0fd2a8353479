"""Generating and scoring the candidates of many documents, on all processes together."""

from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path

import torch

from sumlab.candidates.scorers import Scorer
from sumlab.config.decoding import DecodingConfig
from sumlab.data.examples import Example
from sumlab.models.generation import batch_for_search, derive_document_seeds
from sumlab.models.preprocessors.base import Source
from sumlab.models.summarizer import Summarizer
from sumlab.runtime import distributed
from sumlab.shards import Row, map_cached_batches


def map_documents(
    batches: Sequence[Sequence[int]],
    process_batch: Callable[[Sequence[int]], list[Row]],
    entry: Path | None,
    label: str,
) -> Sequence[Row]:
    """A row for each document. Rows go through the cache at `entry`, or without one stay in memory."""
    if entry is not None:
        return map_cached_batches(entry, batches, process_batch, label)
    shards = [batch[distributed.get_rank() :: distributed.get_world_size()] for batch in batches]
    local_rows = {
        index: row for shard in shards if shard for index, row in zip(shard, process_batch(shard), strict=True)
    }
    parts = [local_rows] * distributed.get_world_size()
    if len(parts) > 1:
        torch.distributed.all_gather_object(parts, local_rows)
    rows = {index: row for part in parts for index, row in part.items()}
    return [rows[index] for index in range(len(rows))]


def generate_candidates(
    model: Summarizer, sources: Sequence[Source], decoding: DecodingConfig, seed: object, entry: Path | None
) -> Sequence[Row]:
    """For each source: the texts of its "candidates", duplicates included, and the "token_ids" of samples."""
    seeds = derive_document_seeds(seed, (source.text for source in sources))

    def generate_batch(batch: Sequence[int]) -> list[Row]:
        groups = model.generate([sources[index] for index in batch], [seeds[index] for index in batch], decoding)
        return [
            {"candidates": [candidate.text for candidate in group]}
            | ({"token_ids": [candidate.token_ids for candidate in group]} if decoding.do_sample else {})
            for group in groups
        ]

    return map_documents(batch_for_search(model, sources, decoding), generate_batch, entry, "generating candidates")


def score_candidates(
    model: Summarizer, scorer: Scorer, examples: Sequence[Example], candidates: Sequence[Sequence[str]]
) -> list[list[float]]:
    """The quality of each candidate of each example, against the example's first reference."""
    pairs = [(example, text) for example, group in zip(examples, candidates, strict=True) for text in group]
    sources, references = [example.source for example, _ in pairs], [example.summary for example, _ in pairs]
    qualities = iter(scorer(model, sources, references, [text for _, text in pairs]))
    return [list(islice(qualities, len(group))) for group in candidates]
