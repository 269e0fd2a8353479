"""MemSum's local, global and history encoders, and its two heads."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from sentmask.config import MemSumConfig
from sentmask.recurrent import BidirectionalRNN
from sumlab.data.batches import batch_by_token_budget
from sumlab.ops.packing import Packing
from sumlab.runtime.devices import promote_to_float32, to_device

Document = Sequence[Sequence[int]]  # word ids, by sentence
LSTM_LAYER_COUNT = 2
CPU_SENTENCE_TOKENS, GPU_SENTENCE_TOKENS = 1024, 2**16  # token budgets of the sentence LSTM's batches


class EncodedSentences(NamedTuple):
    """Every field has shape `[documents, sentences, ...]`."""

    local: Tensor
    context: Tensor
    present: Tensor


class Policy(NamedTuple):
    """Log-probabilities of the actions: stopping, or extracting one of the remaining sentences."""

    stop: Tensor  # [states]
    extract: Tensor  # [states, sentences]


class MultiHeadPooling(nn.Module):
    """Each head averages its slice of the values with its own softmax over the positions in `mask`."""

    def __init__(self, width: int, head_count: int) -> None:
        super().__init__()
        self.logits = nn.Linear(width, head_count)
        self.values, self.output = nn.Linear(width, width), nn.Linear(width, width)

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        weights = self.logits(vectors).masked_fill(~mask[..., None], -torch.inf).softmax(1)
        # The weights sum to 1, so the value projection can follow the average, which is much cheaper.
        means = weights.mT @ vectors
        head_weights = self.values.weight.unflatten(0, (weights.shape[2], -1))
        return self.output(torch.einsum("bhd,hsd->bhs", means, head_weights).flatten(1) + self.values.bias)


class HistoryLayer(nn.Module):
    def __init__(self, width: int, config: MemSumConfig) -> None:
        super().__init__()
        self.self_attention = nn.MultiheadAttention(width, config.heads, batch_first=True)
        self.cross_attention = nn.MultiheadAttention(width, config.heads, batch_first=True)
        self.feed_forward = nn.Sequential(
            nn.Linear(width, config.feed_forward), nn.ReLU(), nn.Linear(config.feed_forward, width)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, hidden: Tensor, local: Tensor, remaining: Tensor, extracted: Tensor) -> Tensor:
        update, _ = self.self_attention(hidden, hidden, hidden, key_padding_mask=~remaining, need_weights=False)
        hidden = self.norms[0](hidden + self.dropout(update))
        update, _ = self.cross_attention(hidden, local, local, key_padding_mask=~extracted, need_weights=False)
        hidden = self.norms[1](hidden + self.dropout(update))
        return self.norms[2](hidden + self.dropout(self.feed_forward(hidden)))


class MemSumNetwork(nn.Module):
    def __init__(self, word_embeddings: nn.Embedding, config: MemSumConfig) -> None:
        super().__init__()
        width = word_embeddings.embedding_dim

        def create_projection() -> nn.Module:
            return nn.Sequential(nn.LayerNorm(2 * width), nn.ReLU(), nn.Linear(2 * width, width))

        def create_activation(size: int) -> list[nn.Module]:
            return [nn.Dropout(config.dropout), nn.LayerNorm(size), nn.ReLU()]

        self.word_embeddings = word_embeddings
        self.local_lstm = BidirectionalRNN(nn.LSTM, width, width, LSTM_LAYER_COUNT)
        self.local_pool, self.local_output = MultiHeadPooling(2 * width, config.heads), create_projection()
        self.global_lstm = BidirectionalRNN(nn.LSTM, width, width, LSTM_LAYER_COUNT)
        self.global_output = create_projection()
        self.history = nn.ModuleList(HistoryLayer(width, config) for _ in range(config.history_layers))
        self.fusion = nn.Sequential(
            nn.Dropout(config.dropout),
            nn.LayerNorm(3 * width),
            nn.Linear(3 * width, 2 * width),
            *create_activation(2 * width),
            nn.Linear(2 * width, width),
            *create_activation(width),
        )
        self.score_head = nn.Linear(width, 1)
        self.stop_pool = MultiHeadPooling(width, config.heads)
        self.stop_head = nn.Sequential(*create_activation(width), nn.Linear(width, 1))
        # PyTorch's random biases would dominate the pooled vectors, making all sentence encodings nearly equal.
        for name, weight in chain(self.local_lstm.named_parameters(), self.local_pool.named_parameters()):
            if "bias" in name:
                nn.init.zeros_(weight)

    def encode(self, documents: Sequence[Document]) -> EncodedSentences:
        device = self.word_embeddings.weight.device
        sentences = [*chain.from_iterable(documents)]
        token_budget = CPU_SENTENCE_TOKENS if device.type == "cpu" else GPU_SENTENCE_TOKENS
        batches = batch_by_token_budget([*map(len, sentences)], token_budget)
        pooled = []
        for batch in batches:
            packing = Packing.from_lengths([len(sentences[index]) for index in batch], device)
            ids = packing.pad(to_device([word for index in batch for word in sentences[index]], device))
            pooled.append(self.local_pool(self.local_lstm(self.word_embeddings(ids), packing.mask), packing.mask))
        original_order = to_device(np.concatenate(batches).argsort(), device)
        packing = Packing.from_lengths([*map(len, documents)], device)
        local = packing.pad(self.local_output(torch.cat(pooled).index_select(0, original_order)))
        return EncodedSentences(local, self.global_output(self.global_lstm(local, packing.mask)), packing.mask)

    def compute_policy(self, sentences: EncodedSentences, extracted: Tensor | None) -> Policy:
        """Return the policy of each row, which must have a remaining sentence. `extracted` is None at step 0."""
        local, remaining = sentences.local, sentences.present
        history = torch.zeros_like(local)
        if extracted is not None:
            remaining = remaining & ~extracted
            has_history = extracted.any(1, keepdim=True)
            history = local
            for layer in self.history:
                history = layer(history, local, remaining, extracted | ~has_history)  # at least one key per softmax
            history = history * has_history[..., None]
        fused = self.fusion(torch.cat([local, sentences.context, history], dim=2))
        stop = promote_to_float32(self.stop_head(self.stop_pool(fused, remaining)))
        # MemSum normalizes sigmoids by their sum, which differs from a softmax of the logits.
        scores = logsigmoid(promote_to_float32(self.score_head(fused)).squeeze(2)).masked_fill(~remaining, -torch.inf)
        return Policy(logsigmoid(stop).squeeze(1), logsigmoid(-stop) + scores.log_softmax(1))
