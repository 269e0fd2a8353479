"""The extractor's two objectives: cross-entropy on word-overlap labels, and self-critical training."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor

from sentmask.model import SentMask
from sumlab.data.segmentation import split_words
from sumlab.metrics.rouge import rouge
from sumlab.runtime.devices import to_device
from sumlab.shards import LazySequence
from sumlab_baselines.aeslc.extractor import PointerExtractor
from sumlab_baselines.aeslc.network import STOP_ACTION, Document, select_greedily
from sumlab_baselines.extraction import ExtractionObjective
from sumlab_baselines.focus import STOPWORD_PATTERN
from sumlab_baselines.losses import compute_self_critical_loss
from sumlab_baselines.objective import create_greedy_decoding


class PointerExample(NamedTuple):
    sentences: list[str]
    document: Document
    reference: str
    seed: tuple[int, ...]  # of this example in this epoch, so that samples do not depend on ranks or micro-batches


def find_positive_sentences(sentences: Sequence[str], reference: str) -> list[int]:
    """Return the sentences that share a non-stopword with `reference`, or else the first sentence."""
    words = {word for word in split_words(reference.lower()) if not STOPWORD_PATTERN.fullmatch(word)}
    return [index for index, text in enumerate(sentences) if words.intersection(split_words(text.lower()))] or [0]


class PointerObjective[Model: PointerExtractor | SentMask](ExtractionObjective[Model, PointerExample]):
    @property
    def extractor(self) -> PointerExtractor:
        return cast(PointerExtractor, getattr(self.model, "extractor", self.model))

    def prepare_examples(self, pass_index: int, directory: Path) -> Sequence[PointerExample]:
        def create_example(index: int) -> PointerExample:
            example = self.split[index]
            sentences = self.extractor.split_document(example)[1][: self.extractor.config.max_sentences] or [""]
            document = self.extractor.tokenize_document(sentences)
            return PointerExample(sentences, document, example.summary, (self.seed, pass_index, index))

        return LazySequence(len(self.split), create_example)

    def count_tokens(self, item: PointerExample) -> int:
        return sum(map(len, item.document))


class CrossEntropyObjective(PointerObjective[PointerExtractor]):
    term = "extraction"

    def forward(self, batch: Sequence[PointerExample]) -> dict[str, Tensor]:
        """The target path is the positive sentences in document order, then the stop action."""
        network = self.extractor.network
        paths = [find_positive_sentences(item.sentences, item.reference) for item in batch]

        def select_target(step: int, log_probs: Tensor) -> Tensor:
            return to_device([path[step] + 1 if step < len(path) else STOP_ACTION for path in paths], log_probs.device)

        selections = network.select_sentences(network.encode([item.document for item in batch]), select_target)
        return {self.term: -selections.log_probs.sum()}


class SelfCriticalObjective(PointerObjective[SentMask]):
    term = "policy"

    def forward(self, batch: Sequence[PointerExample]) -> dict[str, Tensor]:
        """`-(reward - baseline) * log p(sample)`, where the baseline is the reward of the greedy selection."""
        network = self.extractor.network
        generators = [np.random.default_rng(item.seed) for item in batch]

        def sample_action(step: int, log_probs: Tensor) -> Tensor:
            """The Gumbel-max trick. Each document draws only for its own actions."""
            noise = np.zeros(log_probs.shape, dtype=np.float32)
            for row, generator, item in zip(noise, generators, batch, strict=True):
                row[: len(item.document) + 1] = generator.gumbel(size=len(item.document) + 1)
            return (log_probs + to_device(noise, log_probs.device)).argmax(1)

        encoded = network.encode([item.document for item in batch])
        samples = network.select_sentences(encoded, sample_action)
        with torch.no_grad():
            greedy = network.select_sentences(encoded, select_greedily)
        rewards, baselines = self.compute_rewards([*batch, *batch], samples.paths + greedy.paths).chunk(2)
        loss = compute_self_critical_loss(samples.log_probs, rewards - baselines)
        return {self.term: loss * len(batch), "reward": rewards.sum()}

    def compute_rewards(self, batch: Sequence[PointerExample], paths: Sequence[Sequence[int]]) -> Tensor:
        """Return ROUGE-1 F1, from 0 to 1, of the abstractor's greedy summary of each path's sentences."""
        model = self.model
        extracts = [
            "\n".join(item.sentences[index] for index in sorted(path)) for item, path in zip(batch, paths, strict=True)
        ]
        sources = model.preprocessor.inner.tokenize_sources([*dict.fromkeys(extracts)])
        groups = model.generate(sources, [0] * len(sources), create_greedy_decoding(model.decoding))
        summaries = {source.text: candidate.text for source, [candidate] in zip(sources, groups, strict=True)}
        scores = [
            rouge(summaries[text], [item.reference])["rouge1"] for item, text in zip(batch, extracts, strict=True)
        ]
        return to_device(scores, model.device) / 100
