"""A small, randomly initialized Transformer with its own vocabulary. It needs no download."""

from typing import Any

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import BartConfig, BartForConditionalGeneration, PreTrainedTokenizerFast

from sumlab.config.model import ModelConfig
from sumlab.data.examples import Split

DEFAULT_POSITIONS = 1024
SPECIAL_TOKENS = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>"}  # ids 0, 1 and 2, as in BART


def train_tokenizer(split: Split, size: int) -> Any:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), add_prefix_space=False)
    trainer = trainers.BpeTrainer(
        vocab_size=size,
        special_tokens=list(SPECIAL_TOKENS.values()),
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator((text for example in split for text in (example.source, example.summary)), trainer)
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, **SPECIAL_TOKENS)


def create_scratch_model(model_config: ModelConfig, split: Split) -> tuple[Any, Any]:
    """A BART with random weights, and a tokenizer learned from `split`."""
    sizes = model_config.scratch
    tokenizer = train_tokenizer(split, sizes.vocabulary)
    stack_sizes = {"layers": sizes.layers, "attention_heads": sizes.heads, "ffn_dim": 4 * sizes.width}
    config = BartConfig(
        vocab_size=len(tokenizer),
        d_model=sizes.width,
        init_std=sizes.width**-0.5,  # BART's 0.02 suits a width in the thousands
        max_position_embeddings=max(DEFAULT_POSITIONS, model_config.max_source_tokens or 0),
        **{f"{stack}_{key}": value for stack in ("encoder", "decoder") for key, value in stack_sizes.items()},
    )
    model = BartForConditionalGeneration(config)
    model.generation_config.forced_bos_token_id = config.bos_token_id
    return model, tokenizer
