"""Builds the engine's layers over the modules of a transformers model."""

from collections.abc import Callable
from functools import partial
from typing import Any

from torch import nn

from sumlab.engine.embeddings import InputEmbedding, RelativePositionBias
from sumlab.engine.layers import (
    CrossAttention,
    DropoutRates,
    FeedForward,
    SelfAttention,
    TransformerLayer,
    TransformerStack,
)
from sumlab.engine.transformer import DecoderOnly, EncoderDecoder, OutputHead, Transformer


def _build_bart(hf_model: Any, *, norm_first: bool) -> EncoderDecoder:
    config = hf_model.config

    def build_layer(block: Any) -> TransformerLayer:
        attentions: list[tuple[type[nn.Module], Any]] = [(SelfAttention, block.self_attn)]
        norms = [block.self_attn_layer_norm, block.final_layer_norm]
        if hasattr(block, "encoder_attn"):
            attentions.append((CrossAttention, block.encoder_attn))
            norms.insert(1, block.encoder_attn_layer_norm)
        sublayers = [
            attention_class([module.q_proj, module.k_proj, module.v_proj, module.out_proj], module.head_dim)
            for attention_class, module in attentions
        ]
        feed_forward = FeedForward(block.fc1, block.activation_fn, block.fc2)
        return TransformerLayer([*sublayers, feed_forward], norms, norm_first=norm_first)

    def build_stack(hf_stack: Any) -> TransformerStack:
        embedding = InputEmbedding(
            hf_stack.embed_tokens,
            is_tied=hf_stack.embed_tokens.weight is hf_model.lm_head.weight,
            scale=config.d_model**0.5 if config.scale_embedding else 1,
            position_embedding=hf_stack.embed_positions,
            position_offset=getattr(hf_stack.embed_positions, "offset", 0),
            norm=getattr(hf_stack, "layernorm_embedding", None),
        )
        return TransformerStack(embedding, map(build_layer, hf_stack.layers), getattr(hf_stack, "layer_norm", None))

    return EncoderDecoder(
        build_stack(hf_model.model.encoder),
        build_stack(hf_model.model.decoder),
        OutputHead(hf_model),
        DropoutRates(config.dropout, config.dropout, config.attention_dropout, config.activation_dropout),
    )


def _build_t5(hf_model: Any) -> EncoderDecoder:
    config = hf_model.config

    def build_layer(block: Any) -> TransformerLayer:
        attentions: list[tuple[type[nn.Module], Any]] = [(SelfAttention, block.layer[0].SelfAttention)]
        if block.is_decoder:
            attentions.append((CrossAttention, block.layer[1].EncDecAttention))
        sublayers = [
            attention_class([module.q, module.k, module.v, module.o], config.d_kv, scale=1)
            for attention_class, module in attentions
        ]
        dense = block.layer[-1].DenseReluDense
        up_proj, linear_proj = (dense.wi_0, dense.wi_1) if config.is_gated_act else (dense.wi, None)
        activation = _fuse_activation(config.dense_act_fn, dense.act)
        feed_forward = FeedForward(up_proj, activation, dense.wo, linear_proj)
        norms = [sublayer.layer_norm for sublayer in block.layer]
        return TransformerLayer([*sublayers, feed_forward], norms, norm_first=True)

    def build_stack(hf_stack: Any) -> TransformerStack:
        first_attention = hf_stack.block[0].layer[0].SelfAttention
        compute_buckets = partial(
            first_attention._relative_position_bucket,
            bidirectional=hf_stack is hf_model.encoder,
            num_buckets=config.relative_attention_num_buckets,
            max_distance=config.relative_attention_max_distance,
        )
        return TransformerStack(
            InputEmbedding(hf_stack.embed_tokens, is_tied=hf_stack.embed_tokens.weight is hf_model.lm_head.weight),
            map(build_layer, hf_stack.block),
            hf_stack.final_layer_norm,
            RelativePositionBias(first_attention.relative_attention_bias, compute_buckets),
        )

    return EncoderDecoder(
        build_stack(hf_model.encoder),
        build_stack(hf_model.decoder),
        OutputHead(hf_model, config.d_model**-0.5 if getattr(config, "scale_decoder_outputs", False) else 1),
        DropoutRates(*[config.dropout_rate] * 5),
    )


def _build_gpt2(hf_model: Any) -> DecoderOnly:
    config, hf_stack = hf_model.config, hf_model.transformer

    def build_layer(block: Any) -> TransformerLayer:
        attention = SelfAttention([block.attn.c_attn, block.attn.c_proj], block.attn.head_dim, block.attn.scaling)
        activation = _fuse_activation(config.activation_function, block.mlp.act)
        feed_forward = FeedForward(block.mlp.c_fc, activation, block.mlp.c_proj)
        return TransformerLayer([attention, feed_forward], [block.ln_1, block.ln_2], norm_first=True)

    is_tied = hf_stack.wte.weight is hf_model.lm_head.weight
    embedding = InputEmbedding(hf_stack.wte, is_tied=is_tied, position_embedding=hf_stack.wpe)
    return DecoderOnly(
        TransformerStack(embedding, map(build_layer, hf_stack.h), hf_stack.ln_f),
        OutputHead(hf_model),
        DropoutRates(config.embd_pdrop, config.resid_pdrop, config.attn_pdrop),
    )


def _build_llama(hf_model: Any) -> DecoderOnly:
    hf_stack = hf_model.model

    def build_layer(block: Any) -> TransformerLayer:
        hf_attention, mlp = block.self_attn, block.mlp
        attention = SelfAttention(
            [hf_attention.q_proj, hf_attention.k_proj, hf_attention.v_proj, hf_attention.o_proj],
            hf_attention.head_dim,
            query_key_norms=[hf_attention.q_norm, hf_attention.k_norm] if hasattr(hf_attention, "q_norm") else [],
        )
        feed_forward = FeedForward(mlp.gate_proj, mlp.act_fn, mlp.down_proj, mlp.up_proj)
        norms = [block.input_layernorm, block.post_attention_layernorm]
        return TransformerLayer([attention, feed_forward], norms, norm_first=True)

    embedding = InputEmbedding(hf_stack.embed_tokens, is_tied=hf_stack.embed_tokens.weight is hf_model.lm_head.weight)
    layers = map(build_layer, hf_stack.layers)
    return DecoderOnly(
        TransformerStack(embedding, layers, hf_stack.norm, rotary_embedding=hf_stack.rotary_emb),
        OutputHead(hf_model),
        DropoutRates(attention=hf_model.config.attention_dropout),
    )


def _fuse_activation(name: str, activation: nn.Module) -> nn.Module:
    """Replace transformers' "gelu_new", which is eight elementwise operations, by the equivalent single kernel."""
    return nn.GELU(approximate="tanh") if name == "gelu_new" else activation


ARCHITECTURES: dict[str, Callable[[Any], Transformer[Any]]] = {
    "bart": partial(_build_bart, norm_first=False),
    "pegasus": partial(_build_bart, norm_first=True),
    "mbart": partial(_build_bart, norm_first=True),
    **dict.fromkeys(["t5", "mt5"], _build_t5),
    "gpt2": _build_gpt2,
    **dict.fromkeys(["llama", "mistral", "qwen2", "qwen3"], _build_llama),
}
