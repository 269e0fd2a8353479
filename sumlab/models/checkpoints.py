"""Loading a transformers checkpoint. No remote code runs, and pickled weights are read with `weights_only=True`."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from safetensors import SafetensorError
lazy import transformers

from sumlab.base.errors import UserError
from sumlab.models.backbones.pretrained import find_sinusoidal_tables

LISTED_WEIGHT_COUNT = 3


def load_hf_model(name: str) -> tuple[Any, Any]:
    """A transformers model, in float32 or better, and its tokenizer."""
    try:
        with silence_transformers():
            auto_class = _select_auto_class(name)
            hf_tokenizer = _load_tokenizer(name)
            hf_model, report = auto_class.from_pretrained(
                name, weights_only=True, trust_remote_code=False, output_loading_info=True, ignore_mismatched_sizes=True
            )
    except pickle.UnpicklingError:
        raise UserError(f"the weights of {name} are damaged, or hold Python objects other than tensors") from None
    except (OSError, SafetensorError) as error:
        raise UserError(f"cannot load the model {name!r}: {str(error).splitlines()[0]}") from None
    _check_weights(name, "lacks", set(report["missing_keys"]) - find_sinusoidal_tables(hf_model).keys())
    _check_weights(name, "has another shape than its config for", {key for key, *_ in report["mismatched_keys"]})
    return hf_model.to(torch.promote_types(hf_model.dtype, torch.float32)), hf_tokenizer


@contextmanager
def silence_transformers() -> Iterator[None]:
    """Suppress transformers' loading report, whose findings the caller checks."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(verbosity)


def _select_auto_class(name: str) -> Any:
    model_type = transformers.PretrainedConfig.get_config_dict(name)[0].get("model_type")
    if transformers.utils.find_adapter_config_file(name):
        raise UserError(
            f"{name} has an adapter_config.json; merge it with peft's merge_and_unload() and save the result"
        )
    if not model_type:
        raise UserError(f"{name} has no config.json that names an architecture")
    if model_type not in transformers.CONFIG_MAPPING:
        raise UserError(f"{name} is a {model_type} model, which transformers lacks; sumlab runs no remote code")
    hf_config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    config_class = type(hf_config)
    if hf_config.is_encoder_decoder:
        if config_class in transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING:
            return transformers.AutoModelForSeq2SeqLM
    elif config_class in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        # BERT has a language-model head, but attends in both directions unless it was trained as a decoder.
        is_encoder = config_class in transformers.MODEL_FOR_MASKED_LM_MAPPING or model_type == "xlnet"
        if not is_encoder or getattr(hf_config, "is_decoder", False):
            return transformers.AutoModelForCausalLM
    raise UserError(f"{name} is a {model_type} model, which does not generate text from text")


def _load_tokenizer(name: str) -> Any:
    hf_tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    if len(hf_tokenizer) <= len(hf_tokenizer.all_special_ids) + 1:  # without files, transformers builds an empty one
        raise UserError(f"{name} has no tokenizer files; save the tokenizer in the same directory")
    return hf_tokenizer


def _check_weights(name: str, problem: str, weight_names: set[str]) -> None:
    """transformers would leave these weights at random values."""
    if weight_names:
        listed = ", ".join(sorted(weight_names)[:LISTED_WEIGHT_COUNT])
        raise UserError(
            f"the checkpoint {name} {problem} {len(weight_names):,} of the model's weights, such as {listed}"
        )
