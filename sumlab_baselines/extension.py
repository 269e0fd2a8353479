"""What GSum and S-BART share: new layers in a pretrained encoder-decoder, their stages and their export."""

import copy
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from sumlab.base.errors import UserError
from sumlab.base.filenames import MANIFEST
from sumlab.base.files import reset_permissions, write_json
from sumlab.config.model import ModelConfig
from sumlab.data.examples import Split
from sumlab.engine.layers import CrossAttention, ForwardContext
from sumlab.engine.source_cache import MultiSourceCache
from sumlab.engine.transformer import EncoderDecoder
from sumlab.models.backbones.engine import EngineBackbone
from sumlab.models.loading import load_starting_model, load_summarizer
from sumlab.models.preprocessors.wrapper import PreprocessorWrapper
from sumlab.models.summarizer import Summarizer
from sumlab.runs.run import Run
from sumlab.train.checkpoints import assign_weights, save_tensors
from sumlab.train.objective import Objective
from sumlab_baselines.config import STAGE_NAME, BaselineConfig
from sumlab_baselines.hidden_states import get_encoder_decoder

PRETRAINED_DIRECTORY = "pretrained"
EXTENSION_KEY = "extension"  # the new weights' file name and tensor prefix
INITIAL_WEIGHT_STD = 0.02  # BART's


class AuxiliaryAttention(CrossAttention):
    """A newly initialized attention to the input `input_index` of a `MultiSourceCache`."""

    def __init__(self, width: int, head_count: int, head_dim: int, input_index: int = 0) -> None:
        shapes = [(width, head_count * head_dim)] * 3 + [(head_count * head_dim, width)]
        super().__init__([create_linear(*shape) for shape in shapes], head_dim)
        self.input_index = input_index

    def forward(self, hidden: Tensor, layer_index: int, context: ForwardContext) -> Tensor:
        assert isinstance(context.source_cache, MultiSourceCache)
        source_cache = context.source_cache.auxiliary[self.input_index]
        return super().forward(hidden, layer_index, replace(context, source_cache=source_cache))


class ExtendedBackbone(EngineBackbone):
    """Shares the weights of `model`. Each decoder layer gets one of `sublayers`, and a copy of the preceding norm."""

    sublayer_index: int  # the new sublayer's index within a decoder layer

    def __init__(self, model: Summarizer, sublayers: Iterable[nn.Module], **modules: nn.Module) -> None:
        backbone: Any = model.backbone
        super().__init__(backbone.hf_model, backbone.config)
        layers: Any = get_encoder_decoder(model).decoder.layers
        norms = nn.ModuleList(copy.deepcopy(layer.norms[self.sublayer_index - 1]) for layer in layers)
        self.extension: Any = nn.ModuleDict({"sublayers": nn.ModuleList(sublayers), "norms": norms, **modules})
        self.extension.to(backbone.device, backbone.hf_model.dtype)

    def build_transformer(self) -> EncoderDecoder:
        transformer: Any = super().build_transformer()
        extension = self.extension
        for layer, sublayer, norm in zip(transformer.decoder.layers, extension.sublayers, extension.norms, strict=True):
            layer.sublayers.insert(self.sublayer_index, sublayer)
            layer.norms.insert(self.sublayer_index, norm)
        return transformer

    def reset_preceding_norms(self) -> None:
        """In a post-norm model, leave the pretrained gain and bias to the copy alone. Call this before training.

        A new sublayer with output 0 then changes nothing, whereas applying them twice triples bart-base's NLL.
        """
        layers: Any = self.get_transformer().decoder.layers
        for layer in layers:
            if not layer.norm_first:
                layer.norms[self.sublayer_index - 1].reset_parameters()

    def check_source_attention(self) -> None:
        raise UserError("a GSum or S-BART model does not support SentMask's attention")

    def get_extension_weights(self) -> dict[str, nn.Parameter]:
        return dict(self.extension.named_parameters(EXTENSION_KEY))

    def get_named_weights(self) -> dict[str, nn.Parameter]:
        return super().get_named_weights() | self.get_extension_weights()


class ExtendedSummarizer(Summarizer):
    """`identifier` is the name of the method's package."""

    preprocessor: PreprocessorWrapper
    backbone: ExtendedBackbone

    def get_manifest(self) -> dict[str, Any]:
        return {"method": self.identifier}

    def save(self, directory: str | Path) -> None:
        directory = Path(directory).expanduser()
        Summarizer(self.preprocessor.inner, self.backbone, self.decoding).save(directory / PRETRAINED_DIRECTORY)
        save_tensors(directory / f"{EXTENSION_KEY}.safetensors", self.backbone.get_extension_weights())
        write_json(directory / MANIFEST, self.get_manifest())
        reset_permissions(directory)


def create_linear(input_size: int, output_size: int) -> nn.Linear:
    linear = nn.Linear(input_size, output_size)
    nn.init.normal_(linear.weight, std=INITIAL_WEIGHT_STD)
    nn.init.zeros_(linear.bias)
    return linear


def load_extended[Model: ExtendedSummarizer](config: ModelConfig, extend_model: Callable[[Summarizer], Model]) -> Model:
    directory = Path(config.name)
    pretrained = load_summarizer(config.model_copy(update={"name": str(directory / PRETRAINED_DIRECTORY)}))
    _check_extensible(pretrained)
    model = extend_model(pretrained)
    assign_weights(model.backbone.get_extension_weights(), directory / f"{EXTENSION_KEY}.safetensors")
    return model


def train_extended[Config: BaselineConfig, Model: ExtendedSummarizer](
    run: Run[Config],
    extend_model: Callable[[Summarizer], Model],
    create_objective: Callable[[Model, Split, Config], Objective[Any]],
) -> Model:
    """Run and test `likelihood` on the pretrained model, if the config has it. Then extend it and run `finetuning`."""
    config, split = run.config, run.splits["train"]
    torch.manual_seed(config.seed)  # new weights must not depend on whether an earlier stage was cached
    pretrained = load_starting_model(config, split)
    _check_extensible(pretrained)
    if config.likelihood:
        run.train_likelihood(pretrained)
        run.test_baseline(pretrained)
    torch.manual_seed(config.seed)
    model = extend_model(pretrained).move_to_device(config.machine)
    model.backbone.reset_preceding_norms()
    run.train(STAGE_NAME, create_objective(model, split, config), config.finetuning)
    return model


def _check_extensible(model: Summarizer) -> None:
    if type(model) is not Summarizer:
        raise UserError(f"model.name is a {model.identifier} model, but this method extends a plain encoder-decoder")
    get_encoder_decoder(model)
    backbone: Any = model.backbone
    if backbone.config.lora:
        raise UserError("model.lora must be null, because this method adds layers and trains all weights")
