"""Tiny random transformers models in float64. This file also runs under transformers 4.46.3."""

import torch
import transformers

VOCABULARY = 40
BART_SIZES = {
    "vocab_size": VOCABULARY,
    "d_model": 16,
    "max_position_embeddings": 64,
    "encoder_layers": 2,
    "decoder_layers": 2,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 4,
    "encoder_ffn_dim": 24,
    "decoder_ffn_dim": 24,
}
T5_SIZES = {"vocab_size": VOCABULARY, "d_model": 16, "d_kv": 6, "d_ff": 24, "num_layers": 2, "num_heads": 2}
FLASH_SIZES = {"decoder_attention_heads": 2, "d_kv": 8, "vocab_size": 43}  # head_dim 8, and an unaligned vocabulary
LLAMA_SIZES = {
    "vocab_size": VOCABULARY,
    "hidden_size": 32,
    "head_dim": 8,
    "intermediate_size": 24,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 256,
    "bos_token_id": 1,
    "eos_token_id": 2,
    "pad_token_id": None,
}
GPT2_SIZES = {"vocab_size": VOCABULARY, "n_embd": 16, "n_layer": 2, "n_head": 2, "bos_token_id": 2, "eos_token_id": 2}
PROPHETNET_SIZES = {"vocab_size": VOCABULARY, "hidden_size": 16, "encoder_ffn_dim": 24, "decoder_ffn_dim": 24} | {
    f"num_{stack}_{key}": 2 for stack in ("encoder", "decoder") for key in ("layers", "attention_heads")
}
T5_SETTINGS = T5_SIZES | {"decoder_start_token_id": 0}
CONFIGS = {  # kind -> model_type and settings
    "bart": ("bart", BART_SIZES),
    "pegasus": ("pegasus", BART_SIZES | {"scale_embedding": True}),
    "t5": ("t5", T5_SETTINGS),
    "flan-t5": ("t5", T5_SETTINGS | {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}),
    "mbart": ("mbart", BART_SIZES | {"scale_embedding": True, "decoder_start_token_id": 2}),
    "mt5": ("mt5", T5_SETTINGS),
    "gpt2": ("gpt2", GPT2_SIZES | {"scale_attn_by_inverse_layer_idx": True}),
    "llama": ("llama", LLAMA_SIZES | {"tie_word_embeddings": True, "eos_token_id": [2, 7]}),
    "mistral": ("mistral", LLAMA_SIZES | {"sliding_window": 128}),
    "qwen2": ("qwen2", LLAMA_SIZES),
    "qwen3": ("qwen3", LLAMA_SIZES | {"head_dim": 16}),
    "led": ("led", BART_SIZES | {"attention_window": 4}),
    "longt5": ("longt5", T5_SETTINGS | {"local_radius": 3, "encoder_attention_type": "transient-global"}),
    "pegasus-x": ("pegasus_x", BART_SIZES | {"block_size": 8, "num_global_tokens": 2}),
    "prophetnet": ("prophetnet", PROPHETNET_SIZES),
    "gemma2": ("gemma2", LLAMA_SIZES | {"sliding_window": 6, "pad_token_id": 0}),
    "opt": ("opt", LLAMA_SIZES | {"ffn_dim": 24, "word_embed_proj_dim": 32, "pad_token_id": 0}),
}
KINDS = ["bart", "pegasus", "t5", "flan-t5"]
DECODER_ONLY_KINDS = ["gpt2", "llama", "mistral", "qwen2", "qwen3"]
ENGINE_KINDS = [*KINDS, "mbart", "mt5", *DECODER_ONLY_KINDS]
GENERIC_KINDS = [kind for kind in CONFIGS if kind not in ENGINE_KINDS]


def create_hf_model(kind, seed=0, **sizes):
    """Weights are drawn in the order of their names, so every version of transformers builds the same model."""
    model_type, settings = CONFIGS[kind]
    config = transformers.AutoConfig.for_model(model_type, **settings)
    config.update(sizes)
    auto_class = transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM
    model = auto_class.from_config(config).double().eval()
    if kind == "flan-t5":
        model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.detach().clone())
    generator = torch.Generator().manual_seed(seed)
    with torch.no_grad():
        for name, weight in sorted(model.named_parameters()):
            noise = torch.randn(weight.shape, generator=generator, dtype=torch.float64)
            weight.copy_(
                1 + 0.1 * noise if ("norm" in name or ".ln_" in name) and name.endswith("weight") else 0.35 * noise
            )
        if hasattr(model, "final_logits_bias"):
            model.final_logits_bias.normal_(0, 0.5, generator=generator)
            model.final_logits_bias[0, config.eos_token_id] = 1.5  # so that hypotheses end at many lengths
    if kind == "bart":
        model.generation_config.forced_bos_token_id = config.bos_token_id
    return model.float() if kind in ("prophetnet", "gemma2") else model  # their float64 masks give NaN


def draw_token_ids(count, shortest, longest, seed):
    generator = torch.Generator().manual_seed(seed)
    lengths = torch.randint(shortest, longest + 1, (count,), generator=generator)
    return [torch.randint(3, VOCABULARY, (length,), generator=generator).tolist() for length in lengths]


def pad_rows(rows, value):
    return torch.tensor([row + [value] * (max(map(len, rows)) - len(row)) for row in rows])


def create_hf_inputs(model, sources):
    """Pad a decoder-only model's prompts on the left, and give LED global attention on token 0."""
    if not model.config.is_encoder_decoder:
        token_ids = pad_rows([row[::-1] for row in sources], -1).flip(1)
        return {"input_ids": token_ids.clamp(min=0), "attention_mask": (token_ids >= 0).long()}
    inputs = {
        "input_ids": pad_rows(sources, model.config.pad_token_id),
        "attention_mask": (pad_rows(sources, -1) >= 0).long(),
    }
    if model.config.model_type == "led":
        inputs["global_attention_mask"] = pad_rows([[1] + [0] * (len(row) - 1) for row in sources], 0)
    return inputs


def search_with_transformers(model, sources, **options):
    """Return each source's hypotheses, without the start token or the prompt, through the first EOS token."""
    inputs, start_index = create_hf_inputs(model, sources), 1
    if not model.config.is_encoder_decoder:
        start_index = inputs["input_ids"].shape[1]
        options["max_new_tokens"], options["pad_token_id"] = options.pop("max_length") - 1, 0
        options["min_new_tokens"] = max(options.pop("min_length", 0) - 1, 0)
    eos_ids, rows = torch.tensor(model.config.eos_token_id), []
    for row in model.generate(**inputs, do_sample=False, **options)[:, start_index:]:
        is_eos = torch.isin(row, eos_ids).long()
        rows.append(row[is_eos.cumsum(0) - is_eos == 0].tolist())
    group_size = len(rows) // len(sources)
    return [rows[start : start + group_size] for start in range(0, len(rows), group_size)]
