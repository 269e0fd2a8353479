"""Between transformers' generation config and our decoding settings."""

from itertools import chain
from typing import Any

lazy from transformers import GenerationConfig

from sumlab.base.errors import UserError
from sumlab.config.decoding import DecodingConfig
from sumlab.decoding.state import FILL_ID, SpecialTokens

DEFAULT_MAX_LENGTH = 128  # transformers' own default of 20 would truncate most summaries
TRANSFORMERS_KEYS = {"beams", "min_length", "max_length", "length_penalty", "no_repeat_ngram", "early_stopping"}
BEAM_KEYS = ("length_penalty", "early_stopping")
SAMPLING_KEYS = ("do_sample", "temperature", "top_k", "top_p")


def read_special_tokens(hf_model: Any) -> SpecialTokens:
    generation = hf_model.generation_config

    def list_ids(name: str) -> list[int]:
        values = getattr(hf_model.config, name, None), getattr(generation, name)
        groups = (value if isinstance(value, list) else [value] for value in values if value is not None)
        return list(dict.fromkeys(chain.from_iterable(groups)))

    eos_ids = list_ids("eos_token_id")
    # As in `generate`, an encoder-decoder's start token defaults to BOS.
    is_seq2seq = hf_model.config.is_encoder_decoder
    start_ids = list_ids("decoder_start_token_id") + list_ids("bos_token_id") if is_seq2seq else [FILL_ID]
    if not (eos_ids and start_ids):
        missing_key = "decoder_start_token_id" if eos_ids else "eos_token_id"
        raise UserError(f"the model's config.json and generation_config.json set no {missing_key}")
    pad_id = next(token_id for token_id in list_ids("pad_token_id") + eos_ids if token_id >= 0)
    return SpecialTokens(
        start_ids[0], tuple(eos_ids), pad_id, generation.forced_bos_token_id, generation.forced_eos_token_id
    )


def read_decoding(generation: Any, max_positions: int | None, is_decoder_only: bool) -> DecodingConfig:
    """Return a checkpoint's beam and length settings. Its sampling settings and repetition penalty are not used."""
    # A decoder-only model's `min_length` and `max_length` count the prompt, so they do not limit a summary.
    min_length, max_length = (0, None) if is_decoder_only else (generation.min_length or 0, generation.max_length)
    # The `new_tokens` keys take precedence in transformers, and do not count the start token.
    min_length = generation.min_new_tokens + 1 if generation.min_new_tokens else min_length
    max_length = generation.max_new_tokens + 1 if generation.max_new_tokens else max_length
    max_length = max_length or max(DEFAULT_MAX_LENGTH, min_length)
    max_length = min(max_length, max_positions or max_length)
    return DecodingConfig(
        beams=generation.num_beams or 1,
        min_length=min(min_length, max_length),
        max_length=max_length,
        length_penalty=1 if generation.length_penalty is None else generation.length_penalty,
        no_repeat_ngram=generation.no_repeat_ngram_size or 0,
        early_stopping=generation.early_stopping is True,
    )


def create_generation_config(decoding: DecodingConfig, special_tokens: SpecialTokens, is_decoder_only: bool) -> Any:
    """Our settings and no others, so that transformers' `generate` gives our summaries."""
    beams = 1 if decoding.do_sample else decoding.beams
    # transformers refuses to save a setting that its strategy would ignore.
    keys = SAMPLING_KEYS if decoding.do_sample else BEAM_KEYS if beams > 1 else ()
    first_eos_id, *other_eos_ids = special_tokens.eos_ids
    if is_decoder_only:  # transformers' n-gram blocking covers the prompt too, so it is not exported
        settings = {"min_new_tokens": max(decoding.min_length - 1, 0), "max_new_tokens": decoding.max_length - 1}
    else:
        settings = decoding.model_dump(include={"min_length", "max_length"}) | {
            "no_repeat_ngram_size": decoding.no_repeat_ngram,
            "decoder_start_token_id": special_tokens.decoder_start_id,
        }
    return GenerationConfig(
        **settings,
        **decoding.model_dump(include=set(keys)),
        num_beams=beams,
        eos_token_id=list(special_tokens.eos_ids) if other_eos_ids else first_eos_id,
        pad_token_id=special_tokens.pad_id,
        forced_bos_token_id=special_tokens.forced_first_id,
        forced_eos_token_id=special_tokens.forced_last_id,
    )
