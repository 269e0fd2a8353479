"""Any other transformers text generator, through its own `forward` and cache. No prefix is shared between summaries."""

import inspect
from abc import abstractmethod
from collections.abc import Sequence
from itertools import batched
from typing import Any

import torch
from torch import Tensor

from sumlab.base.errors import UserError
from sumlab.config.model import ModelConfig
from sumlab.decoding.state import DecoderState
from sumlab.engine.source_cache import SourceAttention
from sumlab.models.backbones.base import LabelGroups
from sumlab.models.backbones.pretrained import PretrainedBackbone
from sumlab.models.preprocessors.base import Source, TokenIds
from sumlab.ops.packing import Packing
from sumlab.runtime.devices import promote_to_float32, to_device

type Inputs = dict[str, Tensor]  # each tensor has one row per document, or per hypothesis
RECURRENT_MODEL_TYPES = {"mamba", "mamba2", "falcon_mamba", "rwkv", "xlstm"}


class GenericBackbone[Encoded](PretrainedBackbone[Encoded]):
    def __init__(self, hf_model: Any, config: ModelConfig) -> None:
        self.forward_parameters = set(inspect.signature(hf_model.forward).parameters)
        if "cache" not in self.forward_parameters or hf_model.main_input_name != "input_ids":
            raise UserError(f"{type(hf_model).__name__} is not supported: it must take input_ids and a cache")
        if hf_model.config.model_type in RECURRENT_MODEL_TYPES:
            raise UserError(f"{type(hf_model).__name__} is not supported: it is recurrent, with no key-value cache")
        if config.dropout is not None:
            raise UserError(f"model.dropout is not supported for {hf_model.config.model_type} models; unset it")
        super().__init__(hf_model, config)

    def check_source_attention(self) -> None:
        raise UserError(f"the generic backbone, which runs {self.hf_model.config.model_type}, takes no sentence mask")

    def encode_sources(self, sources: Sequence[Source], attention: SourceAttention | None) -> Encoded:
        if attention is not None:
            self.check_source_attention()
        if self.machine.checkpoint_activations and not self.hf_model.is_activation_checkpointing:
            if not self.hf_model.supports_gradient_checkpointing:
                raise UserError(f"machine.checkpoint_activations is not supported by {type(self.hf_model).__name__}")
            self.hf_model.activation_checkpointing_enable()
        return self.encode_token_ids([source.token_ids for source in sources])

    def score_labels(self, encoded: Encoded, labels: LabelGroups, temperature: float = 1) -> tuple[Tensor, Tensor]:
        label_log_probs, log_prob_sums = [], []
        for document_index, group in enumerate(labels):
            summaries = [token_ids for token_ids in group if token_ids]
            # transformers' ProphetNet gives other logits when its decoder input is padded.
            batch_size = 1 if self.hf_model.config.model_type == "prophetnet" else len(group) or 1
            for rows in batched(summaries, batch_size, strict=False):
                packing, padded_labels = self.pad_token_ids(rows)
                logits = packing.pack(self.compute_logits(encoded, document_index, padded_labels))
                log_probs = (promote_to_float32(logits) / temperature).log_softmax(-1)
                label_log_probs.append(log_probs.gather(1, packing.pack(padded_labels)[:, None]).squeeze(1))
                log_prob_sums.append(log_probs.sum(1))
        chosen = torch.cat(label_log_probs)
        return chosen, (torch.cat(log_prob_sums) - chosen) / (log_probs.shape[1] - 1)

    def pad_token_ids(self, rows: Sequence[TokenIds]) -> tuple[Packing, Tensor]:
        packing = Packing.from_lengths([len(row) for row in rows], self.device)
        padded_rows = [[*row, *[self.special_tokens.pad_id] * (packing.max_length - len(row))] for row in rows]
        return packing, to_device(padded_rows, self.device)

    def run_hf_model(self, optional_inputs: dict[str, Any], **inputs: Any) -> Any:
        """Call `hf_model` with `inputs`, and with those of `optional_inputs` that it accepts."""
        accepted_inputs = {name: value for name, value in optional_inputs.items() if name in self.forward_parameters}
        return self.hf_model(**inputs, **accepted_inputs)

    @abstractmethod
    def encode_token_ids(self, rows: Sequence[TokenIds]) -> Encoded:
        """`encode_sources`, for the sources' token ids."""

    @abstractmethod
    def compute_logits(self, encoded: Encoded, document_index: int, labels: Tensor) -> Tensor:
        """Return the logits `[summaries, length, vocabulary]` that predict one document's right-padded `labels`."""

    @abstractmethod
    def run_step(self, inputs: Inputs, tokens: Tensor | None, cache: Any) -> Any:
        """Return `hf_model`'s output for `tokens`, `[rows, 1]`, and `cache`. On the first step, both are None."""


class GenericSeq2SeqBackbone(GenericBackbone[Inputs]):
    def encode_token_ids(self, rows: Sequence[TokenIds]) -> Inputs:
        packing, input_ids = self.pad_token_ids(rows)
        inputs = {"input_ids": input_ids, "attention_mask": packing.mask.long()}
        if "global_attention_mask" in self.forward_parameters:  # LED is trained with global attention on token 0
            inputs["global_attention_mask"] = (packing.mask.cumsum(1) == 1).long() * packing.mask
        outputs = self.hf_model.get_encoder()(**inputs)
        self.encoder_output_class = type(outputs)
        return {"encoder_hidden": outputs.last_hidden_state, "attention_mask": inputs["attention_mask"]}

    def compute_logits(self, encoded: Inputs, document_index: int, labels: Tensor) -> Tensor:
        inputs = {
            name: tensor[document_index].expand(len(labels), *tensor.shape[1:]) for name, tensor in encoded.items()
        }
        decoder_input_ids = torch.nn.functional.pad(labels[:, :-1], (1, 0), value=self.special_tokens.decoder_start_id)
        return self._run_decoder(inputs, decoder_input_ids, use_cache=False).logits

    def create_decoder_state(self, encoded: Inputs, hypothesis_count: int, max_steps: int) -> DecoderState:
        return GenericDecoderState(self, encoded, hypothesis_count)

    def run_step(self, inputs: Inputs, tokens: Tensor | None, cache: Any) -> Any:
        if tokens is None:
            tokens = torch.full_like(inputs["attention_mask"][:, :1], self.special_tokens.decoder_start_id)
        return self._run_decoder(inputs, tokens, use_cache=True, cache=cache)

    def _run_decoder(self, inputs: Inputs, decoder_input_ids: Tensor, **options: Any) -> Any:
        return self.hf_model(
            encoder_outputs=self.encoder_output_class(last_hidden_state=inputs["encoder_hidden"]),
            attention_mask=inputs["attention_mask"],
            decoder_input_ids=decoder_input_ids,
            **options,
        )


class GenericDecoderOnlyBackbone(GenericBackbone[Sequence[TokenIds]]):
    def encode_token_ids(self, rows: Sequence[TokenIds]) -> Sequence[TokenIds]:
        return rows

    def compute_logits(self, encoded: Sequence[TokenIds], document_index: int, labels: Tensor) -> Tensor:
        prompts = to_device(encoded[document_index], self.device).expand(len(labels), -1)
        input_ids, label_count = torch.cat([prompts, labels[:, :-1]], dim=1), labels.shape[1]
        inputs = {"input_ids": input_ids, "attention_mask": torch.ones_like(input_ids), "use_cache": False}
        return self.run_hf_model({"logits_to_keep": label_count}, **inputs).logits[:, -label_count:]

    def create_decoder_state(self, encoded: Sequence[TokenIds], hypothesis_count: int, max_steps: int) -> DecoderState:
        packing, reversed_ids = self.pad_token_ids([row[::-1] for row in encoded])  # flipped, they are left-padded
        inputs = {"input_ids": reversed_ids.flip(1), "attention_mask": packing.mask.flip(1).long()}
        return GenericDecoderState(self, inputs, hypothesis_count)

    def run_step(self, inputs: Inputs, tokens: Tensor | None, cache: Any) -> Any:
        if tokens is None:
            tokens = inputs.pop("input_ids")
        else:
            inputs["attention_mask"] = torch.nn.functional.pad(inputs["attention_mask"], (0, 1), value=1)
        position_ids = (inputs["attention_mask"].cumsum(1) - 1).clamp(min=0)[:, -tokens.shape[1] :]
        optional_inputs = {"position_ids": position_ids, "logits_to_keep": 1}
        return self.run_hf_model(optional_inputs, input_ids=tokens, cache=cache, use_cache=True, **inputs)


class GenericDecoderState:
    """Keeps one row of transformers' cache per hypothesis, and copies the rows to reorder them."""

    def __init__(self, backbone: GenericBackbone[Any], inputs: Inputs, hypothesis_count: int) -> None:
        self.backbone, self.inputs = backbone, dict(inputs)
        self.cache: Any = None
        document_indices = torch.arange(len(inputs["attention_mask"]), device=backbone.device)
        self.row_indices = document_indices[:, None].expand(-1, hypothesis_count)  # each hypothesis's row of `cache`

    def decode_step(self, tokens: Tensor, parent_indices: Tensor, packing: Packing) -> Tensor:
        parent_rows = packing.pack(self.row_indices.gather(1, parent_indices))
        if self.cache is None:  # the first step runs once per document
            outputs = self.backbone.run_step(self.inputs, None, None)
            logits = outputs.logits[parent_rows, -1]
        else:
            self.cache.reorder_cache(parent_rows)
            self.inputs = {name: tensor[parent_rows] for name, tensor in self.inputs.items()}
            self.row_indices = packing.pad(torch.arange(len(parent_rows), device=tokens.device))
            outputs = self.backbone.run_step(self.inputs, packing.pack(tokens)[:, None], self.cache)
            logits = outputs.logits[:, -1]
        self.cache = outputs.cache
        return promote_to_float32(logits).log_softmax(-1)

    def select_documents(self, indices: Tensor) -> None:
        self.row_indices = self.row_indices[indices]
