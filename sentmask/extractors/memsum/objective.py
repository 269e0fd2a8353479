"""MemSum's training: maximum likelihood on precomputed episodes, weighted by reward."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from sentmask.extractors.base import RANKING_BATCH_SIZE
from sentmask.extractors.episodes import Episode, RougeReward, find_episodes
from sentmask.extractors.memsum.extractor import MemSumExtractor
from sentmask.extractors.memsum.network import Document, EncodedSentences
from sumlab.data.batches import batch_sequentially
from sumlab.data.examples import Split
from sumlab.runtime.devices import to_device
from sumlab.shards import LazySequence, Row, get_cache_entry, map_cached_batches
from sumlab.train.objective import Objective

STOP_ACTION = -1


class EpisodeExample(NamedTuple):
    document: Document
    episode: Episode


class MemSumObjective(Objective[EpisodeExample]):
    model: MemSumExtractor

    def __init__(self, model: MemSumExtractor, split: Split, seed: int, cache: Path) -> None:
        super().__init__()
        self.model, self.split, self.seed, self.cache = model, split, seed, cache
        self.weights = {"policy": 1}
        self.pass_count, self.pass_size = model.config.train.epochs, len(split)

    def prepare_examples(self, pass_index: int, directory: Path) -> Sequence[EpisodeExample]:
        entry = get_cache_entry(self.cache, "episodes", self.split.fingerprint, self.model.segmentation)
        batches = batch_sequentially(len(self.split), RANKING_BATCH_SIZE)
        rows = map_cached_batches(entry, batches, self._search_episodes, "searching for episodes")

        def create_example(index: int) -> EpisodeExample:
            row, text = rows[index], self.split[index].source
            document = self.model.tokenize_document([text[start:end] for start, end in row["sentences"]])
            generator = np.random.default_rng([self.seed, pass_index, index])
            episode = row["episodes"][generator.integers(len(row["episodes"]))]
            path = [action for action in generator.permutation(episode["sentences"]).tolist() if action < len(document)]
            return EpisodeExample(document, Episode(path, episode["reward"]))

        return LazySequence(len(rows), create_example)

    def count_tokens(self, item: EpisodeExample) -> int:
        return sum(map(len, item.document))

    def get_denominators(self, batch: Sequence[EpisodeExample]) -> dict[str, int]:
        return {"policy": len(batch)}

    def forward(self, batch: Sequence[EpisodeExample]) -> dict[str, Tensor]:
        """Compute all steps of all episodes in one forward pass, with teacher forcing."""
        network, device = self.model.network, self.model.device
        sentences = network.encode([example.document for example in batch])
        steps = []
        for document_index, (document, (path, reward)) in enumerate(batch):
            # There is no stop action if no sentence remains, or if the episode is truncated at `max_extracted`.
            actions = [*path, STOP_ACTION][: min(self.model.config.max_extracted, len(document))]
            for step, action in enumerate(actions):
                extracted = np.zeros(sentences.present.shape[1], dtype=bool)
                extracted[path[:step]] = True
                steps.append((document_index, extracted, action, reward / len(actions)))
        document_indices, histories, action_ids, weights = (
            to_device(np.array(column), device) for column in zip(*steps, strict=True)
        )

        policy = network.compute_policy(
            EncodedSentences(*(field.index_select(0, document_indices) for field in sentences)), histories
        )
        log_probs = (
            torch.cat([policy.stop[:, None], policy.extract], dim=1)
            .gather(1, action_ids[:, None] - STOP_ACTION)
            .squeeze(1)
        )
        return {"policy": -(weights.to(log_probs.dtype) * log_probs).sum()}

    def get_settings(self) -> Any:
        return self.split.fingerprint

    def _search_episodes(self, batch: Sequence[int]) -> list[Row]:
        rows = []
        for example in (self.split[index] for index in batch):
            spans, sentences = self.model.split_document(example)
            episodes = find_episodes(RougeReward(sentences, example.summary, self.model.segmentation))
            rows.append({"sentences": spans, "episodes": [episode._asdict() for episode in episodes]})
        return rows
