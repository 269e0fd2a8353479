"""The gated LSTM encoder and its attention decoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from sentmask.attention import mixed_attention
from sentmask.config import MaskConfig
from sentmask.gru.network import EncodedSources, RecurrentNetwork, StepOutput
from sumlab.runtime.devices import promote_to_float32
from sumlab_baselines.global_encoding.config import NetworkConfig

BRANCH_KERNEL_SIZES = ((1,), (1, 3), (1, 3, 3))


def create_mlp(input_size: int, config: NetworkConfig) -> nn.Module:
    return nn.Sequential(
        *(
            module
            for size in (input_size, config.hidden)
            for module in (nn.Linear(size, config.hidden), nn.SELU(), nn.Dropout(config.dropout))
        )
    )


class ConvolutionBranch(nn.Module):
    """Layer norm replaces the published batch norm, which would make a gradient depend on the micro-batches."""

    def __init__(self, width: int, kernel_sizes: tuple[int, ...]) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(nn.Conv1d(width, width, size, padding="same") for size in kernel_sizes)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in kernel_sizes)

    def forward(self, states: Tensor, present: Tensor) -> Tensor:
        for convolution, norm in zip(self.convolutions, self.norms, strict=True):
            states = norm(convolution((states * present[..., None]).mT).mT.relu())
        return states


class ConvolutionalGate(nn.Module):
    """`H * sigmoid(MLP([Z; A]) + U)`, with U the projected branches of H, `Z = MLP(U)` and A Z's self-attention."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        width = config.hidden
        self.branches = nn.ModuleList(ConvolutionBranch(width, sizes) for sizes in BRANCH_KERNEL_SIZES)
        self.projection = nn.Linear(len(self.branches) * width, width)
        self.input_mlp, self.output_mlp = create_mlp(width, config), create_mlp(2 * width, config)

    def forward(self, states: Tensor, present: Tensor) -> Tensor:
        features = self.projection(torch.cat([branch(states, present) for branch in self.branches], dim=2))
        queries = self.input_mlp(features)
        attended = functional.scaled_dot_product_attention(queries, queries, queries, present[:, None])
        return states * (self.output_mlp(torch.cat([queries, attended], dim=2)) + features).sigmoid()


class GlobalEncodingNetwork(RecurrentNetwork):
    """The decoder state concatenates `(h, c)` of each layer, the lowest first."""

    def __init__(self, word_embeddings: nn.Embedding, config: NetworkConfig) -> None:
        super().__init__(word_embeddings, config)
        (vocabulary_size, width), hidden_size = word_embeddings.weight.shape, config.hidden
        rate = config.dropout if config.layers > 1 else 0
        self.encoder = nn.LSTM(width, hidden_size, config.layers, batch_first=True, dropout=rate, bidirectional=True)
        self.glu = nn.Sequential(nn.Linear(2 * hidden_size, 2 * hidden_size), nn.GLU(), self.dropout)
        self.gate = ConvolutionalGate(config) if config.gated else None
        input_sizes = [width, *[hidden_size] * (config.layers - 1)]
        self.decoder = nn.ModuleList(nn.LSTMCell(size, hidden_size) for size in input_sizes)
        self.query_mlp, self.output_mlp = create_mlp(hidden_size, config), create_mlp(2 * hidden_size, config)
        self.output = nn.Linear(hidden_size, vocabulary_size)

    def encode(self, tokens: Tensor, present: Tensor, selected: Tensor) -> EncodedSources:
        # `BidirectionalRNN` is faster on long sources, but does not return the cell states.
        inputs = pack_padded_sequence(self.embed_tokens(tokens), present.sum(1).cpu(), True, enforce_sorted=False)
        with torch.autocast(tokens.device.type, enabled=False):  # autocast would run cuDNN's LSTM in float16
            outputs, final_states = self.encoder(inputs)
        states = self.glu(pad_packed_sequence(outputs, batch_first=True)[0])
        states = self.gate(states, present) if self.gate else states
        forward_states = torch.cat(final_states, dim=2)[::2].transpose(0, 1).flatten(1)
        return EncodedSources(tokens, present, selected, states, states, states, forward_states[:, None])

    def decode_embeddings(
        self, source: EncodedSources, state: Tensor, embeddings: Tensor, mask: MaskConfig
    ) -> tuple[Tensor, StepOutput]:
        inputs, layer_states = embeddings.flatten(0, 1), []
        for cell, layer_state in zip(self.decoder, state.flatten(0, 1).chunk(len(self.decoder), dim=1), strict=True):
            hidden, memory = cell(inputs, layer_state.chunk(2, dim=1))
            inputs = self.dropout(hidden)
            layer_states += [hidden, memory]
        hidden = hidden.unflatten(0, state.shape[:2])
        logits = self.query_mlp(hidden) @ source.keys.mT
        weights = mixed_attention(logits, source.selected, mask.epsilon, source.present, mask.xi)
        features, no_copying = torch.cat([hidden, weights @ source.states], dim=2), weights[..., :0]
        return torch.cat(layer_states, dim=1).view(state.shape), StepOutput(features, no_copying, no_copying)

    def log_probs(self, output: StepOutput, source_tokens: Tensor) -> Tensor:
        return promote_to_float32(self.output(self.output_mlp(output.features))).log_softmax(1)
