"""The `machine` section."""

from typing import Literal

from pydantic import NonNegativeFloat, PositiveInt

from sumlab.base.section import Section


class MachineConfig(Section):
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """`auto` selects CUDA if it is available."""
    precision: Literal["auto", "float32", "bfloat16", "int8"] = "auto"
    """`auto` is bfloat16 on a GPU that has it, and for gradients on such a CPU. `int8` is for inference on a CPU."""
    parallelism: Literal["ddp", "fsdp"] = "ddp"
    """How processes divide training: `ddp` replicates the optimizer state, `fsdp` shards it."""
    train_tokens: PositiveInt | None = None
    """Tokens in one forward pass; a larger batch is accumulated. By default it follows the device's memory."""
    search_tokens: PositiveInt | None = None
    """Source and hypothesis tokens in one search. By default it follows the device's memory."""
    checkpoint_activations: bool = False
    """Recompute each layer in the backward pass, to save memory."""
    candidate_chunk: PositiveInt | None = None
    """Score a document's summaries this many at a time, to save memory."""
    cuda_graphs: bool = True
    """On CUDA, capture a Transformer's decoding step as a graph and replay it."""
    save_minutes: NonNegativeFloat = 10
    """Time between checkpoints; 0 saves after every step."""
