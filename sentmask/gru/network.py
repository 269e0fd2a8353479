"""The GRU encoder-decoder (Eqs. 2, 4 and 6 to 9)."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, logsigmoid, pad

from sentmask.attention import mixed_attention
from sentmask.config import GruConfig, MaskConfig
from sentmask.recurrent import BidirectionalRNN
from sentmask.vocabulary import UNKNOWN_ID
from sumlab.runtime.devices import promote_to_float32

LOG_ZERO = -1e4  # exp(LOG_ZERO) is exactly 0 but, unlike -inf, it keeps gradients finite


class EncodedSources(NamedTuple):
    """The encoder's outputs. Every field has the document axis first."""

    tokens: Tensor  # ids >= the vocabulary size are the document's out-of-vocabulary words
    present: Tensor
    selected: Tensor
    states: Tensor
    keys: Tensor
    copy_keys: Tensor
    last_state: Tensor


class StepOutput(NamedTuple):
    """The inputs from which `RecurrentNetwork.log_probs` computes the next-token distribution."""

    features: Tensor  # [..., features]
    gate: Tensor  # [..., 1]: the logit of P_copy
    copy_weights: Tensor  # [..., source tokens]


class AdditiveAttention(nn.Module):
    """The logits `mu . tanh(W s + W' h)`. `W' h` is computed once per document."""

    def __init__(self, hidden_size: int, key_size: int | None = None) -> None:
        super().__init__()
        self.key = nn.Linear(key_size or hidden_size, hidden_size // 2)
        self.query = nn.Linear(hidden_size, hidden_size // 2, bias=False)
        self.energy = nn.Linear(hidden_size // 2, 1, bias=False)

    def forward(self, state: Tensor, keys: Tensor) -> Tensor:
        # tanh(x) = 2 sigmoid(2x) - 1, and sigmoid is twice as fast on a CPU.
        sigmoids = torch.add(2 * self.query(state)[:, :, None], keys[:, None], alpha=2).sigmoid_()
        return 2 * self.energy(sigmoids).squeeze(3) - self.energy.weight.sum()


class RecurrentNetwork(nn.Module, ABC):
    """A word-level encoder-decoder whose decoder state is one `[documents, hypotheses, size]` tensor."""

    def __init__(self, word_embeddings: nn.Embedding, config: GruConfig) -> None:
        super().__init__()
        self.word_embeddings, self.dropout = word_embeddings, nn.Dropout(config.dropout)

    @abstractmethod
    def encode(self, tokens: Tensor, present: Tensor, selected: Tensor) -> EncodedSources:
        """Each argument is `[documents, length]`."""

    @abstractmethod
    def decode_embeddings(
        self, source: EncodedSources, state: Tensor, embeddings: Tensor, mask: MaskConfig
    ) -> tuple[Tensor, StepOutput]:
        """Decode one step for `[documents, hypotheses, width]` embeddings, and return the new state too."""

    @abstractmethod
    def log_probs(self, output: StepOutput, source_tokens: Tensor) -> Tensor:
        """Return the next-token log-probabilities of `[rows]` outputs."""

    def attend_to_copies(
        self, source: EncodedSources, states: Tensor, output: StepOutput, mask: MaskConfig
    ) -> StepOutput:
        """Complete the `output` that `decode_embeddings` computed from `states`.

        No later step depends on the result, so training calls this once, with all steps on the hypothesis axis.
        """
        return output

    def embed_steps(self, tokens: Tensor) -> list[Tensor]:
        """Return the embeddings of `[documents, hypotheses, steps]` tokens, one tensor per step.

        The backward pass of a lookup allocates a whole table, so the steps index a table of only the distinct tokens.
        """
        distinct_ids, indices = tokens.unique(return_inverse=True)
        table = self._look_up_embeddings(distinct_ids)
        return [self.dropout(embedding(step_indices, table)) for step_indices in indices.unbind(2)]

    def embed_tokens(self, tokens: Tensor) -> Tensor:
        return self.dropout(self._look_up_embeddings(tokens))

    def advance(
        self, source: EncodedSources, state: Tensor, tokens: Tensor, mask: MaskConfig
    ) -> tuple[Tensor, StepOutput]:
        """Decode one step for `[documents, hypotheses]` tokens."""
        new_state, output = self.decode_embeddings(source, state, self.embed_tokens(tokens), mask)
        return new_state, self.attend_to_copies(source, state, output, mask)

    def _look_up_embeddings(self, tokens: Tensor) -> Tensor:
        return self.word_embeddings(tokens.masked_fill(tokens >= self.word_embeddings.num_embeddings, UNKNOWN_ID))


class GruNetwork(RecurrentNetwork):
    def __init__(self, word_embeddings: nn.Embedding, config: GruConfig) -> None:
        super().__init__(word_embeddings, config)
        (vocabulary_size, width), hidden_size = word_embeddings.weight.shape, config.hidden
        self.encoder = BidirectionalRNN(nn.GRU, width, hidden_size // 2)
        self.attention = AdditiveAttention(hidden_size)
        self.decoder = nn.GRUCell(width + hidden_size, hidden_size)
        self.output = nn.Sequential(
            nn.Linear(2 * hidden_size + width, width), nn.Tanh(), self.dropout, nn.Linear(width, vocabulary_size)
        )
        self.copy_attention = AdditiveAttention(hidden_size) if config.copy_words else None
        self.copy_gate = nn.Linear(hidden_size + width, 1) if config.copy_words else None

    def encode(self, tokens: Tensor, present: Tensor, selected: Tensor) -> EncodedSources:
        states = self.encoder(self.embed_tokens(tokens), present)
        forward, backward = states.chunk(2, dim=2)
        last_forward = forward.take_along_dim(present.sum(1)[:, None, None] - 1, dim=1)
        keys = self.attention.key(states)
        copy_keys = self.copy_attention.key(states) if self.copy_attention else keys
        last_state = torch.cat([last_forward, backward[:, :1]], dim=2)
        return EncodedSources(tokens, present, selected, states, keys, copy_keys, last_state)

    def decode_embeddings(
        self, source: EncodedSources, state: Tensor, embeddings: Tensor, mask: MaskConfig
    ) -> tuple[Tensor, StepOutput]:
        logits = self.attention(state, source.keys)
        weights = mixed_attention(logits, source.selected, mask.epsilon, source.present, mask.xi)
        context = weights @ source.states
        new_state = self.decoder(torch.cat([embeddings, context], dim=2).flatten(0, 1), state.flatten(0, 1))
        new_state = new_state.view(state.shape)
        features, no_copying = torch.cat([new_state, context, embeddings], dim=2), weights.detach()[..., :0]
        return new_state, StepOutput(features, gate=no_copying, copy_weights=no_copying)

    def attend_to_copies(
        self, source: EncodedSources, states: Tensor, output: StepOutput, mask: MaskConfig
    ) -> StepOutput:
        if not (self.copy_attention and self.copy_gate):
            return output
        logits = promote_to_float32(self.copy_attention(states, source.copy_keys))
        embeddings = output.features[..., -self.word_embeddings.embedding_dim :]
        copy_weights = mixed_attention(logits, source.selected, mask.copy_epsilon, source.present, mask.xi)
        gate = self.copy_gate(torch.cat([copy_weights @ source.states, embeddings], dim=2))
        return StepOutput(output.features, gate, copy_weights)

    def log_probs(self, output: StepOutput, source_tokens: Tensor) -> Tensor:
        """Eq. 9 for `[rows]` outputs, mixed in log space. Columns beyond the vocabulary size are copied words."""
        generated = promote_to_float32(self.output(output.features)).log_softmax(1)
        if not self.copy_gate:
            return generated
        gate = promote_to_float32(output.gate)
        generated = pad(generated + logsigmoid(-gate), (0, source_tokens.shape[1]), value=LOG_ZERO)
        # Only the source's words can be copied, so only their columns are mixed.
        copy_probs = torch.zeros_like(generated).scatter_add_(1, source_tokens, output.copy_weights)
        copy_probs = copy_probs.gather(1, source_tokens)
        copied = torch.where(copy_probs > 0, copy_probs.clamp(min=1e-30).log() + logsigmoid(gate), LOG_ZERO)
        mixed = torch.logaddexp(generated.gather(1, source_tokens), copied)
        return generated.scatter_reduce(1, source_tokens, mixed, "mean", include_self=False)
