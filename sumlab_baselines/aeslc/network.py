"""The sentence pointer: a CNN over words, a BiLSTM over sentences, and an LSTM that selects until it stops."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from sentmask.gru.network import AdditiveAttention
from sentmask.recurrent import BidirectionalRNN
from sumlab.ops.packing import Packing
from sumlab.runtime.devices import promote_to_float32, to_device
from sumlab_baselines.aeslc.config import PointerConfig

Document = Sequence[Sequence[int]]  # word ids, by sentence
# Takes a step's index and its `[documents, actions]` log-probabilities, and returns an action for each document.
type ActionSelector = Callable[[int, Tensor], Tensor]
KERNEL_SIZES = (3, 4, 5)
STOP_ACTION = 0  # action i + 1 selects sentence i


class EncodedActions(NamedTuple):
    states: Tensor  # [documents, actions, width]
    present: Tensor  # [documents, actions]


class Selections(NamedTuple):
    paths: list[list[int]]  # sentence indices, in the order of selection
    log_probs: Tensor  # [documents]: of each path, with its stop action
    first_log_probs: Tensor  # [documents, sentences]: the distribution of the first step


def select_greedily(step: int, log_probs: Tensor) -> Tensor:
    return log_probs.argmax(1)


class PointerNetwork(nn.Module):
    def __init__(self, word_embeddings: nn.Embedding, config: PointerConfig) -> None:
        super().__init__()
        self.word_embeddings, self.max_extracted = word_embeddings, config.max_extracted
        width, hidden_size = word_embeddings.embedding_dim, config.hidden
        self.convolutions = nn.ModuleList(nn.Conv1d(width, config.filters, size) for size in KERNEL_SIZES)
        self.encoder = BidirectionalRNN(nn.LSTM, len(KERNEL_SIZES) * config.filters, hidden_size)
        self.stop_state = nn.Parameter(torch.zeros(2 * hidden_size))
        self.decoder = nn.LSTMCell(2 * hidden_size, hidden_size)
        self.attention = AdditiveAttention(hidden_size, 2 * hidden_size)

    def encode(self, documents: Sequence[Document]) -> EncodedActions:
        sentences, device = [*chain.from_iterable(documents)], self.stop_state.device
        words = Packing.from_lengths([*map(len, sentences)], device)
        embeddings = words.pad(self.word_embeddings(to_device([*chain.from_iterable(sentences)], device))).mT
        # One window starts at each word, and is zero-padded beyond the sentence's end.
        features = [
            convolution(functional.pad(embeddings, (0, size - 1))).relu().mul(words.mask[:, None]).amax(2)
            for size, convolution in zip(KERNEL_SIZES, self.convolutions, strict=True)
        ]
        packing = Packing.from_lengths([*map(len, documents)], device)
        states = self.encoder(packing.pad(torch.cat(features, dim=1)), packing.mask)
        states = torch.cat([self.stop_state.expand(len(states), 1, -1), states], dim=1)
        return EncodedActions(states, functional.pad(packing.mask, (1, 0), value=True))

    def select_sentences(self, encoded: EncodedActions, select_action: ActionSelector) -> Selections:
        """The first action is never the stop action, and no sentence is selected twice."""
        states, available = encoded
        keys, is_stop = self.attention.key(states), torch.arange(states.shape[1], device=states.device) == STOP_ACTION
        inputs, state, steps = torch.zeros_like(states[:, 0]), None, []
        for step in range(self.max_extracted):
            state = self.decoder(inputs, state)
            logits = promote_to_float32(self.attention(state[0][:, None], keys)[:, 0])
            log_probs = logits.masked_fill(~available | (is_stop & (step == 0)), -torch.inf).log_softmax(1)
            actions = select_action(step, log_probs.detach())[:, None]
            steps.append((actions, log_probs))
            if (actions == STOP_ACTION).all():
                break
            # After a stop, only the stop action is available, so later steps have log-probability 0.
            available = (available.scatter(1, actions, False) & (actions != STOP_ACTION)) | is_stop
            inputs = states.take_along_dim(actions[..., None], dim=1).squeeze(1)
        action_rows = torch.cat([actions for actions, _ in steps], dim=1).tolist()
        return Selections(
            [[action - 1 for action in row if action != STOP_ACTION] for row in action_rows],
            torch.cat([log_probs.gather(1, actions) for actions, log_probs in steps], dim=1).sum(1),
            steps[0][1][:, 1:],
        )
