"""Loading and batched float32 inference for the transformers models that metrics use."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
import transformers

from sumlab.base.errors import UserError
from sumlab.config.machine import MachineConfig
from sumlab.data.batches import batch_by_token_budget, map_batches
from sumlab.runtime.devices import select_device

_TOKENS_PER_BATCH = {"cpu": 1024, "cuda": 16384}


class Encoder:
    """A model and its tokenizer. `description` names the required kind of model in the error for missing weights."""

    def __init__(self, model_class: Any, name: str, description: str, **options: Any) -> None:
        transformers.logging.disable_progress_bar()
        verbosity = transformers.logging.get_verbosity()
        transformers.logging.set_verbosity_error()  # Suppresses the report of unused weights.
        try:
            model, loading_info = model_class.from_pretrained(
                name, dtype=torch.float32, use_safetensors=True, output_loading_info=True, **options
            )
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(name, padding_side="right")
        except (OSError, ValueError) as error:
            raise UserError(f"cannot load {name!r} as {description}: {str(error).splitlines()[0]}") from error
        finally:
            transformers.logging.set_verbosity(verbosity)
        if missing_keys := loading_info["missing_keys"]:
            raise UserError(f"{name!r} must be {description}, but has no weight {min(missing_keys)}")
        self.device = select_device(MachineConfig())
        self.model = model.to(self.device)
        # RoBERTa reserves its first two position embeddings.
        self.max_length = min(
            self.tokenizer.model_max_length, getattr(model.config, "max_position_embeddings", 514) - 2
        )

    @contextmanager
    def use_float32_inference(self) -> Iterator[None]:
        """Disable gradients and the caller's autocast: bfloat16 rounding reorders close scores."""
        with torch.no_grad(), torch.autocast(self.device.type, enabled=False):
            yield

    def compute_outputs(self, encodings: Sequence[Mapping[str, list[int]]], output_name: str) -> list[torch.Tensor]:
        """Return each encoding's row of the model output `output_name`, including any padding positions."""

        def process_batch(indices: Sequence[int]) -> list[torch.Tensor]:
            inputs = self.tokenizer.pad([encodings[index] for index in indices], return_tensors="pt")
            return list(self.model(**inputs.to(self.device))[output_name])

        lengths = [len(encoding["input_ids"]) for encoding in encodings]
        return map_batches(batch_by_token_budget(lengths, _TOKENS_PER_BATCH[self.device.type]), process_batch)
