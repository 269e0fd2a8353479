"""The BERT-like text encoder of the rerankers, PreSumm and GenCompareSum."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import transformers
from torch import Tensor, nn

from sumlab.base.errors import UserError
from sumlab.base.files import compute_digest, reset_permissions
from sumlab.config.model import SCRATCH, ModelConfig
from sumlab.data.examples import Split
from sumlab.metrics.encoder import Encoder
from sumlab.models.backbones.pretrained import METADATA_KEYS
from sumlab.models.scratch import train_tokenizer
from sumlab.runtime.devices import promote_to_float32

ENCODER_KEY, HEAD_KEY = "encoder", "head"  # file names and tensor prefixes
ROBERTA_POSITION_OFFSET = 2
SCRATCH_POSITIONS = 512


class TextEncoder(nn.Module):
    """A BERT-like model that represents a text by the state of its first token."""

    def __init__(self, hf_model: Any, hf_tokenizer: Any, max_length: int) -> None:
        super().__init__()
        self.hf_model, self.hf_tokenizer, self.max_length = hf_model, hf_tokenizer, max_length
        self.vocabulary_digest = compute_digest(hf_tokenizer.get_vocab())

    def tokenize_texts(self, texts: Sequence[str], max_length: int) -> list[list[int]]:
        return self.hf_tokenizer(list(texts), split_special_tokens=True, truncation=True, max_length=max_length)[
            "input_ids"
        ]

    def forward(self, rows: Sequence[list[int]]) -> Tensor:
        inputs = self.hf_tokenizer.pad({"input_ids": list(rows)}, return_tensors="pt", verbose=False)
        return promote_to_float32(self.hf_model(**inputs.to(self.hf_model.device)).last_hidden_state[:, 0])

    def get_settings(self) -> list[Any]:
        hf_config = self.hf_model.config.to_diff_dict()
        return [{key: value for key, value in hf_config.items() if key not in METADATA_KEYS}, self.vocabulary_digest]

    def save(self, model_directory: Path) -> None:
        self.hf_model.save_pretrained(model_directory / ENCODER_KEY)
        self.hf_tokenizer.save_pretrained(model_directory / ENCODER_KEY)
        reset_permissions(model_directory / ENCODER_KEY)

    @staticmethod
    def load(model_directory: Path) -> TextEncoder:
        return load_text_encoder(str(model_directory / ENCODER_KEY))


def load_text_encoder(name: str, **config_overrides: float) -> TextEncoder:
    description = "a BERT or RoBERTa encoder"
    try:
        encoder = Encoder(transformers.AutoModel, name, description, add_pooling_layer=False, **config_overrides)
    except TypeError:  # other architectures do not take `add_pooling_layer`
        raise UserError(f"the encoder {name!r} must be {description}") from None
    return TextEncoder(encoder.model, encoder.tokenizer, encoder.max_length)


def create_text_encoder(name: str, model_config: ModelConfig, split: Split) -> TextEncoder:
    """`model_config` gives the dropout rate, and the sizes for `scratch`."""
    rate, sizes = model_config.dropout, model_config.scratch
    dropout = {} if rate is None else dict.fromkeys(["hidden_dropout_prob", "attention_probs_dropout_prob"], rate)
    if name != SCRATCH:
        return load_text_encoder(str(Path(name).expanduser()), **dropout)
    tokenizer = train_tokenizer(split, sizes.vocabulary)
    hf_config = transformers.RobertaConfig(
        vocab_size=len(tokenizer),
        hidden_size=sizes.width,
        num_hidden_layers=sizes.layers,
        num_attention_heads=sizes.heads,
        intermediate_size=4 * sizes.width,
        max_position_embeddings=SCRATCH_POSITIONS + ROBERTA_POSITION_OFFSET,
        initializer_range=sizes.width**-0.5,
        **dropout,
    )
    return TextEncoder(transformers.RobertaModel(hf_config, add_pooling_layer=False), tokenizer, SCRATCH_POSITIONS)
