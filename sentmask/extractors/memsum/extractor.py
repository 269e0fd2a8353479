"""Sentence ranking with a trained MemSum."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from sentmask.config import Extraction, MemSumConfig
from sentmask.embeddings import create_embeddings
from sentmask.extractors.base import Extractor, Order
from sentmask.extractors.memsum.network import Document, EncodedSentences, MemSumNetwork
from sentmask.storage import get_stored_weights
from sentmask.vocabulary import END_ID, UNKNOWN_ID, Vocabulary
from sumlab.data.batches import batch_by_token_budget, map_batches
from sumlab.runtime.devices import get_search_token_budget


class MemSumExtractor(Extractor):
    name = "memsum"

    def __init__(self, extraction: Extraction, vocabulary: Vocabulary, config: MemSumConfig) -> None:
        super().__init__(extraction, vocabulary.segmentation)
        self.vocabulary, self.config = vocabulary, config
        self.network = MemSumNetwork(create_embeddings(vocabulary, config.words), config)

    def tokenize_document(self, sentences: Sequence[str]) -> Document:
        """Return the word ids of the first `max_sentences` sentences, without out-of-vocabulary words."""
        words = map(self.vocabulary.split_tokens, sentences[: self.config.max_sentences])
        rows = (map(self.vocabulary.get_id, sentence) for sentence in words)
        word_limit = self.config.max_sentence_words - 1
        return [[*[word_id for word_id in row if word_id != UNKNOWN_ID][:word_limit], END_ID] for row in rows]

    def order_sentences(self, documents: Sequence[Sequence[str]], references: Sequence[str | None]) -> list[Order]:
        """Rank the greedy extract, then the other sentences by score at the stop step, then those not encoded."""
        tokenized = [*map(self.tokenize_document, documents)]
        token_counts = [sum(map(len, document)) for document in tokenized]
        batches = batch_by_token_budget(token_counts, get_search_token_budget(self.machine, self.device))
        with self.inference_mode():
            orders = map_batches(batches, lambda batch: self._extract_greedily([tokenized[index] for index in batch]))
        return [
            ([*order, *range(len(order), len(sentences))], stop_count)
            for (order, stop_count), sentences in zip(orders, documents, strict=True)
        ]

    def get_named_weights(self) -> dict[str, nn.Parameter]:
        return get_stored_weights(self.network)

    def get_settings(self) -> dict[str, Any]:
        config = self.config.model_dump(exclude={"train": True, "words": {"glove", "pretrained"}})
        return super().get_settings() | {"config": config, "vocabulary": self.vocabulary.spellings}

    def _extract_greedily(self, documents: Sequence[Document]) -> list[Order]:
        sentences = self.network.encode(documents)
        extracted = torch.zeros_like(sentences.present)
        paths: list[list[int]] = [[] for _ in documents]
        orders: dict[int, Order] = {}
        for step in range(self.config.max_extracted + 1):
            active = [index for index in range(len(documents)) if index not in orders]
            if not active:
                break
            policy = self.network.compute_policy(
                EncodedSentences(*(field[active] for field in sentences)), extracted[active] if step else None
            )
            rankings = policy.extract.argsort(dim=1, descending=True, stable=True).tolist()
            stop_flags = (policy.stop > math.log(self.config.stop_threshold)).tolist()
            for index, ranking, stop_flag in zip(active, rankings, stop_flags, strict=True):
                remaining = ranking[: len(documents[index]) - step]
                should_stop = step > 0 and (stop_flag or step == self.config.max_extracted)  # step 0 always extracts
                if should_stop or len(remaining) == 1:
                    orders[index] = (paths[index] + remaining, step if should_stop else step + 1)
                else:
                    paths[index].append(remaining[0])
                    extracted[index, remaining[0]] = True
        return [orders[index] for index in range(len(documents))]
