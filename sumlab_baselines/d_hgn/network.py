"""D-HGN's node encoder and its decoder."""

from collections.abc import Sequence
from itertools import accumulate, chain

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from sentmask.config import MaskConfig
from sentmask.gru.network import EncodedSources, GruNetwork, StepOutput
from sumlab.ops.packing import Packing
from sumlab.runtime.devices import promote_to_float32, to_device
from sumlab_baselines.d_hgn.config import NetworkConfig
from sumlab_baselines.d_hgn.graph_layer import GraphLayer, TypedLinear
from sumlab_baselines.d_hgn.preprocessor import MAX_POSITION, NodeSource

POSITION_WIDTH = 10


class NodeEncoder(nn.Module):
    """A BiLSTM reads each node, graph layers connect the nodes, and each word's state is joined to its node's."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.lstm = nn.LSTM(config.words.width, config.hidden // 2, batch_first=True, bidirectional=True)
        self.node_projection = TypedLinear(config.hidden, config.graph_width)
        self.graph_layers = nn.ModuleList(
            GraphLayer(config.graph_width, config.graph_heads, config.dropout) for _ in range(config.graph_layers)
        )
        self.positions = nn.Embedding(MAX_POSITION + 1, POSITION_WIDTH)
        self.word_projection = nn.Linear(config.hidden + config.graph_width + POSITION_WIDTH, config.hidden)

    def forward(self, embeddings: Tensor, sources: Sequence[NodeSource]) -> Tensor:
        """Map the packed `[tokens, width]` embeddings of `sources` to `[tokens, hidden]`."""
        device, all_nodes = embeddings.device, [*chain.from_iterable(source.nodes for source in sources)]
        lengths = [node.token_count for node in all_nodes]
        packing = Packing.from_lengths(lengths, device)
        with torch.autocast(device.type, enabled=False):  # autocast would run cuDNN's LSTM in float16
            inputs = pack_padded_sequence(packing.pad(embeddings), lengths, batch_first=True, enforce_sorted=False)
            outputs, (final_states, _) = self.lstm(inputs)
        word_states = packing.pack(pad_packed_sequence(outputs, batch_first=True)[0])

        node_types, positions, token_counts = to_device(all_nodes, device).unbind(1)
        starts = accumulate((len(source.nodes) for source in sources), initial=0)
        edge_rows = [
            (start + sender, start + receiver, edge_type)
            for source, start in zip(sources, starts, strict=False)
            for sender, receiver, edge_type in source.edges
        ]
        edges = to_device(edge_rows, device).long().view(-1, 3)
        nodes = self.node_projection(final_states.transpose(0, 1).flatten(1), node_types).tanh()
        for layer in self.graph_layers:
            nodes = layer(nodes, node_types, edges)
        nodes = torch.cat([nodes, self.positions(positions)], dim=1)
        word_nodes = nodes.repeat_interleave(token_counts, dim=0, output_size=len(word_states))
        return self.word_projection(torch.cat([word_states, word_nodes], dim=1))


class DHgnNetwork(GruNetwork):
    """It keeps the GRU's attention, output layer and copy gate.

    The decoder state concatenates the LSTM's `h` and `c`, the last context, and each source word's summed attention.
    """

    def __init__(self, word_embeddings: nn.Embedding, config: NetworkConfig) -> None:
        super().__init__(word_embeddings, config)
        del self.encoder, self.decoder
        self.copy_attention = None
        self.node_encoder = NodeEncoder(config)
        self.cell = nn.LSTMCell(config.words.width + config.hidden, config.hidden)

    def encode_nodes(self, sources: Sequence[NodeSource], device: torch.device) -> EncodedSources:
        packing = Packing.from_lengths([len(source.token_ids) for source in sources], device)
        tokens = to_device([*chain.from_iterable(source.token_ids for source in sources)], device)
        states, present = packing.pad(self.node_encoder(self.embed_tokens(tokens), sources)), packing.mask
        means, keys = states.sum(1) / present.sum(1, keepdim=True), self.attention.key(states)
        first_state = torch.cat([means, means, torch.zeros_like(means), present.to(means.dtype) * 0], dim=1)
        return EncodedSources(packing.pad(tokens), present, present, states, keys, keys, first_state[:, None])

    def split_state(self, state: Tensor) -> Sequence[Tensor]:
        size = self.cell.hidden_size
        return state.tensor_split([size, 2 * size, 3 * size], dim=-1)

    def decode_embeddings(
        self, source: EncodedSources, state: Tensor, embeddings: Tensor, mask: MaskConfig
    ) -> tuple[Tensor, StepOutput]:
        assert self.copy_gate is not None
        hidden, memory, context, coverage = self.split_state(state)
        inputs = torch.cat([embeddings, context], dim=2).flatten(0, 1)
        cell_state = self.cell(inputs, (hidden.flatten(0, 1), memory.flatten(0, 1)))
        hidden, memory = (rows.unflatten(0, state.shape[:2]) for rows in cell_state)
        logits = promote_to_float32(self.attention(hidden, source.keys))
        weights = logits.masked_fill(~source.present[:, None], -torch.inf).softmax(2)
        context = weights @ source.states
        gate = self.copy_gate(torch.cat([context, embeddings], dim=2))
        output = StepOutput(torch.cat([hidden, context, embeddings], dim=2), gate, weights)
        return torch.cat([hidden, memory, context, coverage + weights], dim=2), output
