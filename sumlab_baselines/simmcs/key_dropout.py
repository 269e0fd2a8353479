"""Teacher forcing in which decoder self-attention masks random keys, with one draw per summary."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from sumlab.engine.layers import ForwardContext
from sumlab.engine.self_attention import build_attention_mask
from sumlab.models.preprocessors.base import Source
from sumlab.models.summarizer import Scores, Summarizer
from sumlab.ops.attention import AttentionKernel, pack_heads, pad_heads
from sumlab.ops.packing import Packing
from sumlab_baselines.hidden_states import get_encoder_decoder


@dataclass(frozen=True)
class MaskedPattern:
    packing: Packing
    mask: Tensor

    def attend(self, kernel: AttentionKernel, layer_index: int, *inputs: Tensor) -> Tensor:
        queries, keys, values = (pad_heads(self.packing, rows) for rows in inputs)
        return pack_heads(self.packing, kernel(queries, keys, values, self.mask))


def sample_visible_keys(count: int, length: int, max_rate: float, generator: torch.Generator) -> Tensor:
    """Return `[count, length]` flags. Key j is false with probability `max_rate * j / (length - 1)`."""
    return torch.rand(count, length, generator=generator) >= torch.linspace(0, max_rate, length)


def score_with_visible_keys(
    model: Summarizer, source: Source, summaries: Sequence[list[int]], visible_keys: Tensor
) -> Scores:
    """`model.score_labels` for one source, without the document axis. `visible_keys` is `[summaries, labels]`."""
    decoder, lengths = get_encoder_decoder(model).decoder, [*map(len, summaries)]
    packing = Packing.from_lengths(lengths, model.device)
    positions = torch.arange(packing.max_length, device=model.device)[None]
    visible = (positions[:, :, None] >= positions[:, None]) & visible_keys.to(model.device)[:, None]
    pattern = MaskedPattern(packing, build_attention_mask(visible, decoder.position_bias, positions, positions))

    def replace_context(_: nn.Module, inputs: tuple[Tensor, ForwardContext]) -> tuple[Tensor, ForwardContext]:
        return inputs[0], replace(
            inputs[1], packing=Packing.from_lengths([sum(lengths)], model.device), pattern=pattern
        )

    # Each summary is passed as a separate group, so that no prefix is shared. The hook assigns all rows to `source`.
    encoded = model.backbone.encode_sources([source], None)
    with decoder.register_forward_pre_hook(replace_context):
        log_probs, other_log_probs = model.backbone.score_labels(encoded, [[labels] for labels in summaries])
    return Scores(packing.pad(log_probs), packing.pad(other_log_probs), packing.mask)
