"""What every backbone over a transformers model shares: position limits, special tokens, LoRA and the export."""

import copy
from pathlib import Path
from typing import Any

from torch import nn

from sumlab.base.errors import UserError
from sumlab.base.plugins import import_optional
from sumlab.config.decoding import DecodingConfig
from sumlab.config.model import ModelConfig
from sumlab.decoding.state import SpecialTokens
from sumlab.models.backbones.base import Backbone
from sumlab.models.generation_config import create_generation_config, read_special_tokens
from sumlab.models.preprocessors.base import Preprocessor
from sumlab.models.preprocessors.prompt import PromptPreprocessor, resolve_prompt_limits
from sumlab.models.preprocessors.subword import SubwordPreprocessor

CHECKPOINT_PREFIX = "stock"  # of tensor names in format 1
LONGT5_SOURCE_LIMIT = 4096  # its pretraining length; its relative positions set no limit
METADATA_KEYS = {"_name_or_path", "architectures", "dtype", "transformers_version"}


class PretrainedBackbone[Encoded](Backbone[Encoded]):
    """The modules and weights of `hf_model` are used as they are, so the export is an ordinary checkpoint."""

    def __init__(self, hf_model: Any, config: ModelConfig) -> None:
        super().__init__()
        self.hf_model, self.config = hf_model, config
        self.special_tokens: SpecialTokens = read_special_tokens(hf_model)
        self.is_decoder_only = not hf_model.config.is_encoder_decoder
        self.max_positions = self.read_position_limit("decoder")
        if self.is_decoder_only and self.max_positions:
            self.max_positions -= resolve_prompt_limits(config, self.max_positions)[0]
        for table in find_sinusoidal_tables(hf_model).values():
            table.requires_grad_(False)
        if config.lora:
            peft = import_optional("peft", extra="lora")
            is_transposed = any(type(module).__name__ == "Conv1D" for module in hf_model.modules())  # GPT-2
            lora = peft.LoraConfig(
                r=config.lora.rank,
                lora_alpha=config.lora.alpha,
                target_modules="all-linear",
                fan_in_fan_out=is_transposed,
            )
            peft.inject_adapter_in_model(lora, hf_model)

    def read_position_limit(self, stack: str) -> int | None:
        """Return the position count of the "encoder" or the "decoder"; None if positions are relative."""
        hf_config = getattr(self.hf_model.config, stack, None) or self.hf_model.config
        hf_config = getattr(hf_config, "text_config", None) or hf_config
        keys = f"max_{stack}_position_embeddings", "max_position_embeddings"
        return next(filter(None, (getattr(hf_config, key, None) for key in keys)), None)

    def create_preprocessor(self, hf_tokenizer: Any) -> Preprocessor:
        config, eos_ids = self.config, self.special_tokens.eos_ids
        if self.is_decoder_only:
            return PromptPreprocessor(hf_tokenizer, config, eos_ids, self.read_position_limit("decoder"))
        if config.prompt:
            raise UserError(f"model.prompt is for decoder-only models; {config.name} takes model.prefix")
        if self.hf_model.config.model_type == "longt5" and not config.max_source_tokens:
            config = config.model_copy(update={"max_source_tokens": LONGT5_SOURCE_LIMIT})
        return SubwordPreprocessor(
            hf_tokenizer, config, eos_ids[0], self.read_position_limit("encoder"), self.max_positions
        )

    def get_named_weights(self) -> dict[str, nn.Parameter]:
        return dict(self.hf_model.named_parameters(prefix=CHECKPOINT_PREFIX))

    def get_settings(self) -> dict[str, Any]:
        hf_config = self.hf_model.config.to_diff_dict()
        return {
            "config": {key: value for key, value in hf_config.items() if key not in METADATA_KEYS},
            "options": self.config.model_dump(include={"dropout", "lora"}, exclude_defaults=True),
            "special_tokens": vars(self.special_tokens),
        }

    def save(self, directory: Path, decoding: DecodingConfig) -> dict[str, Any]:
        hf_model = _merge_adapters(self.hf_model) if self.config.lora else self.hf_model
        hf_model.generation_config = create_generation_config(decoding, self.special_tokens, self.is_decoder_only)
        hf_model.save_pretrained(directory)
        return {"decoding": {"no_repeat_ngram": decoding.no_repeat_ngram}} if self.is_decoder_only else {}


def find_sinusoidal_tables(hf_model: Any) -> dict[str, nn.Parameter]:
    """Position tables that are a fixed function of the config, as PEGASUS's are. Old checkpoints omit them."""
    return {
        name: weight
        for prefix, module in hf_model.named_modules()
        if "Sinusoidal" in type(module).__name__
        for name, weight in module.named_parameters(prefix)
    }


def _merge_adapters(hf_model: Any) -> Any:
    merged = copy.deepcopy(hf_model)
    for name, module in list(merged.named_modules()):
        if hasattr(module, "lora_A"):
            module.merge()
            merged.set_submodule(name, module.get_base_layer())
    del merged.peft_config
    return merged
