"""A round's candidates: generated (Eq. 5), rated (Eq. 6) and sorted by quality."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from gecsum.config import ContrastiveConfig
from gecsum.scorers import one_way
from sumlab.candidates.debiasing import debias_qualities
from sumlab.candidates.generation import generate_candidates, map_documents, score_candidates
from sumlab.candidates.scorers import WeightedScorer
from sumlab.config.model import ModelConfig
from sumlab.data.examples import Split
from sumlab.models.generation import batch_for_search
from sumlab.models.loading import load_summarizer
from sumlab.models.preprocessors.base import Source
from sumlab.models.scoring import score_in_batches
from sumlab.models.summarizer import Summarizer
from sumlab.shards import Row, get_cache_entry

MAX_UNCACHED_ROUND_SIZE = 256  # documents; hashing the weights would cost a smaller round more than it could save
PER_CANDIDATE_KEYS = ("candidates", "qualities", "token_ids", "ref_log_probs")


class CandidateRanker:
    """Create it before the stage's first update: it copies the initial weights if the config needs them."""

    def __init__(
        self, generator: Summarizer, config: ContrastiveConfig, cache: Path, needs_ref_log_probs: bool = False
    ) -> None:
        self.generator, self.config, self.cache = generator, config, cache
        self.scorer, self.decoding = WeightedScorer(config.scorer), config.candidates.apply_to(generator.decoding)
        needs_copy = needs_ref_log_probs or config.scoring_model == "initial"
        initial_model = generator.copy_frozen() if needs_copy else generator
        self.ref_model = initial_model if needs_ref_log_probs else None
        self.scoring_model = {"current": generator, "initial": initial_model}.get(
            config.scoring_model
        ) or load_summarizer(ModelConfig(name=config.scoring_model)).move_to_device(generator.machine)

    @property
    def temperature(self) -> float:
        """The sampler's, which the policy and the reference model share."""
        return self.decoding.temperature if self.decoding.do_sample else 1

    def rank_candidates(
        self, split: Split, sources: Sequence[Source], seed: object, candidates: Sequence[Sequence[str]] | None = None
    ) -> list[Row]:
        """For each example, the lists of `PER_CANDIDATE_KEYS` that apply, best first; their mean quality before
        debiasing, "reward"; and the best one's Eq. 6, "recall". `candidates` replaces generation."""
        key_parts: list[Any] = []
        if len(split) > MAX_UNCACHED_ROUND_SIZE:
            sampling_seed = seed if self.decoding.do_sample else None
            settings = self.config.candidates.model_dump(exclude_defaults=True)
            key_parts = [
                self.generator.compute_fingerprint(),
                *self.generator.get_plugins(),
                split.fingerprint,
                settings,
                sampling_seed,
            ]

        def get_entry(kind: str, *more_parts: Any) -> Path | None:
            return get_cache_entry(self.cache, kind, *key_parts, candidates, *more_parts) if key_parts else None

        if candidates is None:
            rows = generate_candidates(self.generator, sources, self.decoding, seed, get_entry("candidates"))
        else:
            rows = [{"candidates": list(group)} for group in candidates]

        def rate_batch(batch: Sequence[int]) -> list[Row]:
            return self._rate(
                split.select(batch), [sources[index] for index in batch], [rows[index] for index in batch]
            )

        batches = batch_for_search(self.generator, sources, self.decoding)
        entry = get_entry("qualities", *self._get_rating_key_parts()) if key_parts else None
        rated = list(map_documents(batches, rate_batch, entry, "scoring candidates"))
        if self.config.debias_length:
            columns = ([row[key] for row in rated] for key in ("qualities", "length_ratios"))
            debiased = debias_qualities(next(columns), next(columns), self.config.length_match_weight)
            rated = [row | {"qualities": qualities} for row, qualities in zip(rated, debiased, strict=True)]
        return [*map(_sort_by_quality, rated)]

    def get_labels(self, source: Source, row: Row) -> list[list[int]]:
        """A sample is trained on as it was drawn, since tokenizing its text may give other ids."""
        return row.get("token_ids") or self.generator.preprocessor.tokenize_summaries(source, row["candidates"])

    def _get_rating_key_parts(self) -> list[Any]:
        other_models = [model for model in (self.scoring_model, self.ref_model) if model is not self.generator]
        fingerprints = [model and model.compute_fingerprint() for model in other_models]
        settings = self.config.model_dump(include={"scorer", "debias_length", "pseudo_weight"})
        return [fingerprints, settings, *self.scorer.get_plugins()]

    def _rate(self, split: Split, sources: Sequence[Source], rows: Sequence[Row]) -> list[Row]:
        qualities = score_candidates(self.scoring_model, self.scorer, split, [row["candidates"] for row in rows])
        rows = [
            row | {"qualities": values, "reward": fmean(values)} for row, values in zip(rows, qualities, strict=True)
        ]
        labels = [self.get_labels(source, row) for source, row in zip(sources, rows, strict=True)]
        if self.ref_model:
            groups = score_in_batches(
                self.ref_model, sources, labels, lambda scores: scores.log_probs, self.temperature
            )
            for row, group, group_labels in zip(rows, groups, labels, strict=True):
                row["ref_log_probs"] = [values[: len(ids)] for values, ids in zip(group, group_labels, strict=True)]
        if self.config.debias_length:
            for row, example, source, group_labels in zip(rows, split, sources, labels, strict=True):
                [reference] = self.generator.preprocessor.tokenize_summaries(source, [example.summary])
                row["length_ratios"] = [len(token_ids) / len(reference) for token_ids in group_labels]
        if self.config.pseudo_weight:
            # Debiasing needs the whole round, so any candidate may still become the best.
            choices = [
                row["candidates"] if self.config.debias_length else _sort_by_quality(row)["candidates"][:1]
                for row in rows
            ]
            recalls = score_candidates(self.scoring_model, one_way, split, choices)
            for row, texts, values in zip(rows, choices, recalls, strict=True):
                by_text = dict(zip(texts, values, strict=True))
                row["recalls"] = [by_text.get(text, 0.0) for text in row["candidates"]]
        return rows


def _sort_by_quality(row: Row) -> Row:
    order = sorted(
        range(len(row["candidates"])), key=lambda index: (-row["qualities"][index], row["candidates"][index])
    )
    ranked = {key: [row[key][index] for index in order] for key in PER_CANDIDATE_KEYS if key in row}
    return ranked | {"reward": row["reward"], "recall": row["recalls"][order[0]] if "recalls" in row else 0.0}
