"""The final hidden states of an encoder-decoder, read from the engine's stacks with forward hooks."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from torch import Tensor, nn

from sumlab.base.errors import UserError
from sumlab.engine.layers import ForwardContext
from sumlab.engine.transformer import EncoderDecoder
from sumlab.models.backbones.engine import EngineBackbone
from sumlab.models.preprocessors.base import Source
from sumlab.models.summarizer import Scores, Summarizer


class HiddenStates(NamedTuple):
    values: Tensor  # [batch, tokens, width], zero where `mask` is false
    mask: Tensor  # [batch, tokens]


class SummarizerWithHeads(Summarizer):
    """Shares the weights of `model`, and adds `heads` over its hidden states. They are trained but not exported."""

    def __init__(self, model: Summarizer, heads: Mapping[str, nn.Module]) -> None:
        super().__init__(model.preprocessor, model.backbone, model.decoding)
        self.heads: Any = nn.ModuleDict(heads)
        self.move_to_device(model.machine)

    def get_named_weights(self) -> dict[str, nn.Parameter]:
        return super().get_named_weights() | dict(self.heads.named_parameters("heads"))


def get_encoder_decoder(model: Summarizer) -> EncoderDecoder:
    transformer = model.backbone.get_transformer() if type(model.backbone) is EngineBackbone else None
    if not isinstance(transformer, EncoderDecoder):
        raise UserError("this method needs model.name to be a BART, PEGASUS or T5 encoder-decoder")
    return transformer


def get_hidden_size(model: Summarizer) -> int:
    return get_encoder_decoder(model).head.get_weight_and_bias()[0].shape[1]


def encode_token_ids(model: Summarizer, rows: Sequence[list[int]]) -> HiddenStates:
    with _record_outputs(get_encoder_decoder(model).encoder) as outputs:
        model.backbone.encode_sources([Source("", token_ids) for token_ids in rows], None)
    return outputs[0]


def score_with_states(
    model: Summarizer, sources: Sequence[Source], summaries: Sequence[list[int]]
) -> tuple[Scores, HiddenStates, HiddenStates]:
    """Teacher-force one summary per source. Return its scores, the encoder's states and the decoder's states."""
    transformer = get_encoder_decoder(model)
    with _record_outputs(transformer.encoder) as encoded, _record_outputs(transformer.decoder) as decoded:
        scores = model.score_labels(sources, [[labels] for labels in summaries])
    return scores, encoded[0], decoded[0]


@contextmanager
def _record_outputs(stack: nn.Module) -> Iterator[list[HiddenStates]]:
    outputs: list[HiddenStates] = []

    def record_output(_: nn.Module, inputs: tuple[Tensor, ForwardContext], rows: Tensor) -> None:
        packing = inputs[1].packing
        outputs.append(HiddenStates(packing.pad(rows), packing.mask))

    with stack.register_forward_hook(record_output):
        yield outputs
