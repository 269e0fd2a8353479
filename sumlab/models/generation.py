"""Decoding many documents: batches, per-document seeds and the cache of predictions."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sumlab.base.files import compute_digest
from sumlab.config.decoding import DecodingConfig
from sumlab.data.batches import batch_by_token_budget, map_batches
from sumlab.data.examples import Split
from sumlab.models.preprocessors.base import Source
from sumlab.models.system import System, check_texts
from sumlab.runtime.devices import get_search_token_budget
from sumlab.runtime.progress import create_progress_bar
from sumlab.shards import Row, get_cache_entry, map_cached_batches

if TYPE_CHECKING:  # that module imports this one
    from sumlab.models.summarizer import Summarizer

logger = logging.getLogger("sumlab")


class Candidate(NamedTuple):
    text: str
    token_ids: list[int]  # as they were generated; tokenizing `text` may give others
    score: float  # the model's log-probability over length ** length_penalty


# Takes a batch's sources and their candidates, and returns a result for each source.
type Selector[Result] = Callable[[Sequence[Source], Sequence[Sequence[Candidate]]], Sequence[Result]]


def select_likeliest(sources: Sequence[Source], groups: Sequence[Sequence[Candidate]]) -> list[str]:
    return [max(group, key=lambda candidate: candidate.score).text for group in groups]


def derive_document_seeds(seed: object, texts: Iterable[str]) -> list[int]:
    """A seed for each text that does not depend on the other texts, except that repeats of a text differ."""
    occurrence_counts: Counter[str] = Counter()
    seeds = []
    for key in map(compute_digest, texts):
        occurrence_counts[key] += 1
        seeds.append(int(compute_digest(seed, key, occurrence_counts[key]), 16))
    return seeds


def batch_for_search(model: Summarizer, sources: Sequence[Source], decoding: DecodingConfig) -> list[list[int]]:
    token_counts = [len(source.token_ids) + decoding.beams * decoding.max_length for source in sources]
    return batch_by_token_budget(token_counts, get_search_token_budget(model.machine, model.device))


def generate_for_texts[Result](
    model: Summarizer,
    texts: Sequence[str],
    decoding: DecodingConfig,
    select: Selector[Result],
    prefix: str | None = None,
) -> list[Result]:
    preprocessor = model.preprocessor if prefix is None else model.preprocessor.replace_prefix(prefix)
    sources = preprocessor.tokenize_sources(check_texts(texts))
    if truncated_count := sum(source.is_truncated for source in sources):
        share = truncated_count / len(sources)
        logger.warning(
            f"{truncated_count:,} of {len(sources):,} sources ({share:.1%}) exceed the model's limit and are truncated"
        )
    process_batch = _create_batch_function(model, sources, decoding, select)
    with create_progress_bar("summarizing", len(sources), "doc") as bar:

        def process_with_progress(batch: Sequence[int]) -> Sequence[Result]:
            results = process_batch(batch)
            bar.update(len(batch))
            return results

        return map_batches(batch_for_search(model, sources, decoding), process_with_progress)


def generate_for_split(
    system: System, model: Summarizer, split: Split, decoding: DecodingConfig, select: Selector[str], cache: Path
) -> Sequence[Row]:
    """The predictions of `system`, which is `model` or selects among its candidates, from all processes and cached."""
    sources = model.preprocessor.tokenize_split(split, cache)
    process_batch = _create_batch_function(model, sources, decoding, select)
    return map_cached_batches(
        get_cache_entry(cache, "predictions", split.fingerprint, system.compute_fingerprint(), *system.get_plugins()),
        batch_for_search(model, sources, decoding),
        lambda batch: [{"prediction": prediction} for prediction in process_batch(batch)],
        "summarizing",
    )


def _create_batch_function[Result](
    model: Summarizer, sources: Sequence[Source], decoding: DecodingConfig, select: Selector[Result]
) -> Callable[[Sequence[int]], Sequence[Result]]:
    seeds = derive_document_seeds(decoding.seed, (source.text for source in sources))

    def process_batch(batch: Sequence[int]) -> Sequence[Result]:
        batch_sources = [sources[index] for index in batch]
        return select(batch_sources, model.generate(batch_sources, [seeds[index] for index in batch], decoding))

    return process_batch
