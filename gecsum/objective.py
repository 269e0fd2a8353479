"""The contrastive stage: rounds of drawing documents and ranking their candidates, and the loss of Eq. 10."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from itertools import chain
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gecsum.config import ContrastiveConfig
from gecsum.loss_registry import CandidateLoss
from gecsum.losses import pseudo_summary_loss, sequence_scores
from gecsum.policy_losses import estimate_kl, group_advantages
from gecsum.reranker import ContrastiveReranker
from gecsum.rounds import CandidateRanker
from gecsum.tensors import find_ranked_pairs
from sumlab.base.files import compute_digest, read_jsonl, write_jsonl
from sumlab.data.examples import Split
from sumlab.models.preprocessors.base import Source
from sumlab.models.summarizer import Scores, Summarizer
from sumlab.runtime.devices import to_device
from sumlab.shards import LazySequence, Row
from sumlab.train.objective import Objective

SAMPLED_DOCUMENTS_PER_VALIDATION = 3200


class RankedExample(NamedTuple):
    """The lists have an entry for each candidate, best first."""

    source: Source
    reference: list[int]
    candidates: list[list[int]]
    qualities: list[float]
    advantages: list[float]
    ref_log_probs: list[list[float]]  # empty unless a loss needs them
    reward: float
    recall: float


class ContrastiveObjective(Objective[RankedExample]):
    def __init__(
        self,
        model: Summarizer | ContrastiveReranker,
        split: Split,
        config: ContrastiveConfig,
        seed: int,
        cache: Path,
        fixed_candidates: Sequence[Sequence[str]] | None = None,
    ) -> None:
        super().__init__()
        self.model, self.split, self.config, self.seed, self.cache = model, split, config, seed, cache
        self.fixed_candidates, self.loss = fixed_candidates, CandidateLoss(config)
        weights = {
            "reference": config.reference_weight,
            "pseudo": config.pseudo_weight,
            "ranking": config.ranking_weight,
            "kl": config.kl_weight,
        }
        self.weights = {name: weight for name, weight in weights.items() if weight}
        self.uses_candidates = self.weights.keys() != {"reference"}
        self.pass_count, self.pass_size = config.rounds * config.passes, min(config.round_size, len(split))
        if config.candidates.do_sample:
            self.passes_per_validation = max(1, SAMPLED_DOCUMENTS_PER_VALIDATION // max(1, self.pass_size))

        needs_ref_log_probs = bool(config.kl_weight or "ref_log_probs" in self.loss.input_names)
        # Dropout would make the policy differ from the sampler and from the reference model.
        self.allows_dropout = not (needs_ref_log_probs or "advantages" in self.loss.input_names)
        generator = model.generator if isinstance(model, ContrastiveReranker) else model
        self.ranker = CandidateRanker(generator, config, cache, needs_ref_log_probs)
        self.sources: Sequence[Source] = []
        self.round_index: int | None = None
        self.round_rows: Sequence[Row] = []

    def prepare_examples(self, pass_index: int, directory: Path) -> Sequence[RankedExample]:
        round_index, preprocessor = pass_index // self.config.passes, self.ranker.generator.preprocessor
        indices = np.sort(
            np.random.default_rng([self.seed, round_index]).choice(len(self.split), self.pass_size, False)
        )
        self.sources = self.sources or preprocessor.tokenize_split(self.split, self.cache)
        split = self.split.select(indices)
        sources = LazySequence(len(indices), lambda index: self.sources[int(indices[index])])
        if round_index != self.round_index:
            path = _get_round_path(directory, round_index)
            self.round_rows = read_jsonl(path) or self._rank_round(round_index, indices, sources)
            self.round_index = round_index
        rows = self.round_rows
        advantages = self._compute_advantages([row["qualities"] for row in rows])

        def create_example(index: int) -> RankedExample:
            source, row = sources[index], rows[index]
            [reference] = preprocessor.tokenize_summaries(source, [split[index].summary])
            labels, ref_log_probs = self.ranker.get_labels(source, row), row.get("ref_log_probs", [])
            reward = row.get("reward", fmean(row["qualities"] or [0]))
            return RankedExample(
                source, reference, labels, row["qualities"], advantages[index], ref_log_probs, reward, row["recall"]
            )

        return LazySequence(len(rows), create_example)

    def save_state(self, pass_index: int, directory: Path) -> None:
        round_index = pass_index // self.config.passes
        if round_index == self.round_index and not (path := _get_round_path(directory, round_index)).exists():
            write_jsonl(path, self.round_rows)

    def prune_state(self, pass_index: int, directory: Path) -> None:
        for path in set(directory.glob("round-*.jsonl")) - {
            _get_round_path(directory, pass_index // self.config.passes)
        }:
            path.unlink()

    def count_tokens(self, item: RankedExample) -> int:
        return len(item.source.token_ids) + len(item.reference) + sum(map(len, item.candidates))

    def get_denominators(self, batch: Sequence[RankedExample]) -> dict[str, int]:
        token_count = _count_candidate_tokens(batch)
        return {
            "reference": sum(len(item.reference) for item in batch),
            "pseudo": sum(len(best) for item in batch for best in item.candidates[:1]),
            "ranking": token_count if self.loss.averages_tokens else len(batch),
            "kl": token_count,
            "candidate_length": sum(len(item.candidates) for item in batch),
            "rank_accuracy": sum(
                first > second for item in batch for first in item.qualities for second in item.qualities
            ),
            **dict.fromkeys(["reward", "score_spread", "distinct_candidates"], len(batch)),
        }

    def forward(self, batch: Sequence[RankedExample]) -> dict[str, Tensor]:
        reference_scores, scores = self._score_batch(batch)
        sums = {}
        if reference_scores:
            sums["reference"] = reference_scores.smoothed_losses(self.config.label_smoothing).sum()
        if not self.uses_candidates:
            return sums
        statistics = {
            "reward": sum(item.reward for item in batch),
            "candidate_length": _count_candidate_tokens(batch),
            "distinct_candidates": sum(len({*map(tuple, item.candidates)}) for item in batch),
        }
        sums |= {name: to_device(value, self.model.device) for name, value in statistics.items()}
        if self.config.pseudo_weight:
            recalls = to_device([item.recall for item in batch], self.model.device)
            sums["pseudo"] = pseudo_summary_loss(scores.log_probs[:, 0], scores.mask[:, 0], recalls, self.config.eta)
        if self.config.ranking_weight or self.config.kl_weight:
            for count, indices in _group_by_length([item.candidates for item in batch]).items():
                rows = to_device(indices, self.model.device)
                group_scores = Scores(*(field[:, :count].index_select(0, rows) for field in scores))
                for name, value in self._sum_candidate_terms([batch[index] for index in indices], group_scores).items():
                    sums[name] = sums[name] + value if name in sums else value
        return sums

    def get_settings(self) -> Any:
        scoring_model = self.ranker.scoring_model if self.config.scoring_model not in ("current", "initial") else None
        return [
            self.split.fingerprint,
            self.fixed_candidates and compute_digest(self.fixed_candidates),
            scoring_model and scoring_model.compute_weights_digest(),
        ]

    def get_plugins(self) -> list[Any]:
        return [self.loss.function, *self.model.get_plugins(), *self.ranker.scorer.get_plugins()]

    def _rank_round(self, round_index: int, indices: NDArray[np.intp], sources: Sequence[Source]) -> Sequence[Row]:
        if not self.uses_candidates:
            return [{"candidates": [], "qualities": [], "recall": 0}] * len(indices)
        candidates = self.fixed_candidates and [self.fixed_candidates[index] for index in indices]
        return self.ranker.rank_candidates(self.split.select(indices), sources, [self.seed, round_index], candidates)

    def _compute_advantages(self, qualities: Sequence[Sequence[float]]) -> dict[int, list[float]]:
        """Over the whole round, so that they do not depend on how it is divided into batches."""
        scale: Any = {"round": "batch"}.get(self.config.advantage_scale, self.config.advantage_scale)
        advantages: dict[int, list[float]] = {}
        for indices in _group_by_length(qualities).values():
            rewards = torch.tensor([qualities[index] for index in indices], dtype=torch.float64)
            advantages.update(zip(indices, group_advantages(rewards, scale).tolist(), strict=True))
        return advantages

    def _score_batch(self, batch: Sequence[RankedExample]) -> tuple[Scores | None, Scores]:
        """The references' scores, if they have a weight, and the candidates'."""
        config, temperature = self.config, self.ranker.temperature
        policy = self.model.scoring_model if isinstance(self.model, ContrastiveReranker) else self.ranker.generator
        sources, references = [item.source for item in batch], [[item.reference] for item in batch]
        candidates = [item.candidates[: None if config.ranking_weight or config.kl_weight else 1] for item in batch]
        with nullcontext() if self.allows_dropout else policy.disable_dropout():
            score_labels = partial(policy.score_encoded, policy.encode_sources(sources))
            if not config.reference_weight:
                return None, score_labels(candidates, temperature)
            if temperature != 1 and self.uses_candidates:
                return score_labels(references), score_labels(candidates, temperature)
            scores = score_labels([[*chain(*pair)] for pair in zip(references, candidates, strict=True)])
        return Scores(*(field[:, :1] for field in scores)), Scores(*(field[:, 1:] for field in scores))

    def _sum_candidate_terms(self, batch: Sequence[RankedExample], scores: Scores) -> dict[str, Tensor]:
        """For documents with equal numbers of candidates."""
        device, log_probs, mask = self.model.device, scores.log_probs, scores.mask
        inputs = {
            "qualities": to_device(np.array([item.qualities for item in batch]), device),
            "advantages": to_device([item.advantages for item in batch], device),
            "token_log_probs": log_probs,
            "mask": mask,
        }
        sums = {}
        if self.ranker.ref_model:
            values = [[row + [0.0] * (mask.shape[2] - len(row)) for row in item.ref_log_probs] for item in batch]
            inputs["ref_log_probs"] = to_device(np.array(values), device).to(log_probs.dtype)
            sums["kl"] = estimate_kl(log_probs, inputs["ref_log_probs"], mask).sum()
        predicted = sequence_scores(log_probs, mask, self.config.length_penalty)
        better, worse, pair_mask = find_ranked_pairs(predicted, inputs["qualities"])
        count = _count_candidate_tokens(batch) if self.loss.averages_tokens else len(batch)
        return sums | {
            "ranking": self.loss(predicted, inputs) * count,
            "rank_accuracy": ((predicted[:, better] > predicted[:, worse]) & pair_mask).sum(),
            "score_spread": predicted.detach().std(1, correction=min(1, predicted.shape[1] - 1)).sum(),
        }


def _get_round_path(directory: Path, round_index: int) -> Path:
    return directory / f"round-{round_index}.jsonl"


def _count_candidate_tokens(batch: Sequence[RankedExample]) -> int:
    return sum(len(token_ids) for item in batch for token_ids in item.candidates)


def _group_by_length(groups: Sequence[Sequence[Any]]) -> dict[int, list[int]]:
    indices = defaultdict(list)
    for index, group in enumerate(groups):
        indices[len(group)].append(index)
    return indices
