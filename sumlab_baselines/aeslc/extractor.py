"""Sentence ranking with the pointer network."""

from collections.abc import Sequence
from typing import Any

from sentmask.config import WordsConfig
from sentmask.embeddings import create_embeddings
from sentmask.extractors.base import Extractor, Order
from sentmask.vocabulary import END_ID, Vocabulary
from sumlab.data.batches import batch_by_token_budget, map_batches
from sumlab.runtime.devices import get_search_token_budget
from sumlab_baselines.aeslc.config import Extraction, PointerConfig
from sumlab_baselines.aeslc.network import Document, PointerNetwork, select_greedily


class PointerExtractor(Extractor):
    name = "aeslc"
    method = "sumlab_baselines.aeslc"

    def __init__(
        self, extraction: Extraction, vocabulary: Vocabulary, words: WordsConfig, config: PointerConfig
    ) -> None:
        super().__init__(extraction, vocabulary.segmentation)
        self.vocabulary, self.words, self.config = vocabulary, words, config
        self.network = PointerNetwork(create_embeddings(vocabulary, words), config)

    def tokenize_document(self, sentences: Sequence[str]) -> Document:
        rows = map(self.vocabulary.split_tokens, sentences[: self.config.max_sentences])
        return [[*map(self.vocabulary.get_id, row[: self.config.max_sentence_words])] or [END_ID] for row in rows]

    def order_sentences(self, documents: Sequence[Sequence[str]], references: Sequence[str | None]) -> list[Order]:
        """Rank the greedy path, then the other sentences by their probability at the first step."""
        tokenized = [*map(self.tokenize_document, documents)]

        def order_batch(indices: Sequence[int]) -> list[Order]:
            encoded = self.network.encode([tokenized[index] for index in indices])
            paths, _, log_probs = self.network.select_sentences(encoded, select_greedily)
            rankings = log_probs.argsort(dim=1, descending=True, stable=True).tolist()
            return [
                ([*dict.fromkeys([*path, *ranking[: len(tokenized[index])], *range(len(documents[index]))])], len(path))
                for index, path, ranking in zip(indices, paths, rankings, strict=True)
            ]

        budget = get_search_token_budget(self.machine, self.device)
        with self.inference_mode():
            return map_batches(batch_by_token_budget([sum(map(len, row)) for row in tokenized], budget), order_batch)

    def get_settings(self) -> dict[str, Any]:
        return super().get_settings() | {
            "config": self.config.model_dump(),
            "words": self.words.model_dump(exclude={"glove", "pretrained"}),
            "vocabulary": self.vocabulary.spellings,
        }
