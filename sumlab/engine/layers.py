"""Transformer layers over the modules of a transformers model, shared by the encoder, scoring and search.

Hidden states are packed rows, `[tokens, hidden_size]`.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from sumlab.engine.embeddings import InputEmbedding, RelativePositionBias, apply_rotation
from sumlab.engine.self_attention import AttentionPattern
from sumlab.engine.source_cache import SourceCache
from sumlab.ops.attention import AttentionKernel
from sumlab.ops.dropout import apply_dropout
from sumlab.ops.linear import apply_linear, apply_recomputable, cast_for_autocast
from sumlab.ops.packing import Packing


@dataclass(frozen=True)
class DropoutRates:
    embedding: float = 0
    residual: float = 0
    attention: float = 0
    activation: float = 0
    output: float = 0


@dataclass(frozen=True)
class ForwardOptions:
    dropout: DropoutRates = DropoutRates()
    checkpoint_layers: bool = False
    apply_linear: Callable[[nn.Module, Tensor], Tensor] = apply_linear

    def apply_recomputable(self, module: nn.Module, *inputs: Tensor) -> Tensor:
        """A checkpointed layer must save the same tensors in both of its forward passes, so it opts out."""
        return module(*inputs) if self.checkpoint_layers else apply_recomputable(module, *inputs)


@dataclass(frozen=True)
class ForwardContext:
    """The inputs that all layers of one forward pass share."""

    options: ForwardOptions
    packing: Packing  # assigns rows to documents
    positions: Tensor  # [tokens]
    pattern: AttentionPattern
    source_cache: SourceCache | None = None
    rotation: tuple[Tensor, Tensor] | None = None  # the cosines and sines of `positions`


class Attention(nn.Module):
    """`projections` are those of the queries, keys, values and output. One module may compute the first three."""

    def __init__(
        self,
        projections: Iterable[nn.Module],
        head_dim: int,
        scale: float | None = None,
        query_key_norms: Iterable[nn.Module] = (),
    ) -> None:
        super().__init__()
        *input_projections, self.output_projection = projections
        self.input_projections, self.query_key_norms = nn.ModuleList(input_projections), nn.ModuleList(query_key_norms)
        self.head_dim, self.scale = head_dim, scale

    def create_kernel(self, options: ForwardOptions) -> AttentionKernel:
        return AttentionKernel(options.dropout.attention, self.scale)

    def project_heads(self, hidden: Tensor, options: ForwardOptions, *projections: nn.Module) -> list[Tensor]:
        """Return `[tokens, heads, head_dim]` for each projection."""
        hidden = cast_for_autocast(hidden)
        return [options.apply_linear(module, hidden).unflatten(1, (-1, self.head_dim)) for module in projections]


class SelfAttention(Attention):
    def forward(self, hidden: Tensor, layer_index: int, context: ForwardContext) -> Tensor:
        inputs = self.project_heads(hidden, context.options, *self.input_projections)
        queries, keys, values = inputs[0].chunk(3, dim=1) if len(inputs) == 1 else inputs
        if self.query_key_norms:
            queries, keys = self.query_key_norms[0](queries), self.query_key_norms[1](keys)
        if context.rotation:
            queries, keys = (apply_rotation(rows, *context.rotation).to(values.dtype) for rows in (queries, keys))
        outputs = context.pattern.attend(self.create_kernel(context.options), layer_index, queries, keys, values)
        return context.options.apply_linear(self.output_projection, outputs.flatten(1))


class CrossAttention(Attention):
    def project_source(self, encoder_hidden: Tensor, options: ForwardOptions) -> tuple[Tensor, Tensor]:
        _, *key_value_projections = self.input_projections
        keys, values = self.project_heads(encoder_hidden, options, *key_value_projections)
        return keys, values

    def forward(self, hidden: Tensor, layer_index: int, context: ForwardContext) -> Tensor:
        assert context.source_cache is not None
        [queries] = self.project_heads(hidden, context.options, self.input_projections[0])
        kernel = self.create_kernel(context.options)
        outputs = context.source_cache.attend(kernel, layer_index, queries, context.packing)
        return context.options.apply_linear(self.output_projection, outputs.flatten(1))


class GatedActivation(nn.Module):
    def __init__(self, activation: nn.Module) -> None:
        super().__init__()
        self.activation = activation

    def forward(self, gates: Tensor, values: Tensor) -> Tensor:
        return self.activation(gates) * values


class FeedForward(nn.Module):
    """`down_proj(activation(up_proj(x)))`, with the activation multiplied by `linear_proj(x)` in a gated network."""

    def __init__(
        self, up_proj: nn.Module, activation: nn.Module, down_proj: nn.Module, linear_proj: nn.Module | None = None
    ) -> None:
        super().__init__()
        self.input_projections = nn.ModuleList([up_proj] if linear_proj is None else [up_proj, linear_proj])
        self.activation = activation if linear_proj is None else GatedActivation(activation)
        self.down_proj = down_proj

    def forward(self, hidden: Tensor, layer_index: int, context: ForwardContext) -> Tensor:
        options = context.options
        inputs = [options.apply_linear(module, hidden) for module in self.input_projections]
        intermediate = options.apply_recomputable(self.activation, *inputs)
        return options.apply_linear(self.down_proj, apply_dropout(intermediate, options.dropout.activation))


class TransformerLayer(nn.Module):
    """A sequence of sublayers, each with a norm and a residual connection."""

    def __init__(self, sublayers: list[nn.Module], norms: list[nn.Module], *, norm_first: bool) -> None:
        super().__init__()
        self.sublayers, self.norms, self.norm_first = nn.ModuleList(sublayers), nn.ModuleList(norms), norm_first

    def forward(self, hidden: Tensor, layer_index: int, context: ForwardContext) -> Tensor:
        options = context.options
        for sublayer, norm in zip(self.sublayers, self.norms, strict=True):
            inputs = options.apply_recomputable(norm, hidden) if self.norm_first else hidden
            hidden = hidden + apply_dropout(sublayer(inputs, layer_index, context), options.dropout.residual)
            if not self.norm_first:
                hidden = options.apply_recomputable(norm, hidden)
        return hidden


class TransformerStack(nn.Module):
    """An encoder or a decoder."""

    def __init__(
        self,
        embedding: InputEmbedding,
        layers: Iterable[TransformerLayer],
        final_norm: nn.Module | None,
        position_bias: RelativePositionBias | None = None,
        rotary_embedding: nn.Module | None = None,
    ) -> None:
        super().__init__()
        self.embedding, self.layers = embedding, nn.ModuleList(layers)
        self.final_norm, self.position_bias, self.rotary_embedding = final_norm, position_bias, rotary_embedding

    def forward(self, tokens: Tensor, context: ForwardContext) -> Tensor:
        options = context.options
        hidden = apply_dropout(self.embedding(tokens, context.positions), options.dropout.embedding)
        if self.rotary_embedding is not None:
            cosines, sines = self.rotary_embedding(hidden, context.positions[None])
            context = replace(context, rotation=(cosines[0], sines[0]))
        for layer_index, layer in enumerate(self.layers):
            if options.checkpoint_layers:
                hidden = checkpoint(layer, hidden, layer_index, context, use_reentrant=False)
            else:
                hidden = layer(hidden, layer_index, context)
        return hidden if self.final_norm is None else apply_dropout(self.final_norm(hidden), options.dropout.output)
