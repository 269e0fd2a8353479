"""From a Hub name, a model directory or a run directory to a system."""

from pathlib import Path
from typing import Any

from sumlab.base.errors import UserError
from sumlab.base.filenames import CONFIG, MANIFEST, MODEL
from sumlab.base.files import read_json
from sumlab.base.plugins import import_method_module
from sumlab.config.decoding import DecodingConfig
from sumlab.config.machine import MachineConfig
from sumlab.config.model import SCRATCH, ModelConfig
from sumlab.config.schema import Config
from sumlab.data.examples import Split
from sumlab.models.backbones.registry import select_backbone_class
from sumlab.models.checkpoints import load_hf_model
from sumlab.models.generation_config import read_decoding
from sumlab.models.languages import apply_languages
from sumlab.models.summarizer import Summarizer, check_max_length
from sumlab.models.system import System
lazy from sumlab.models.scratch import create_scratch_model


def load_system(name: str, machine: MachineConfig) -> System:
    return _load_system(ModelConfig(name=name)).move_to_device(machine).eval()


def load_starting_model(config: Config, train_split: Split) -> Summarizer:
    """The model that `config.model` describes, with the config's decoding in place of the checkpoint's."""
    if config.model.name == SCRATCH:
        model = create_summarizer(*create_scratch_model(config.model, train_split), config.model)
    else:
        model = load_summarizer(config.model)
    check_max_length(config.decoding, model.backbone.max_positions)
    model.decoding = config.decoding
    return model.move_to_device(config.machine)


def load_summarizer(config: ModelConfig) -> Summarizer:
    system = _load_system(config)
    if not isinstance(system, Summarizer):
        raise UserError(f"{config.name} only selects among given texts, so it cannot be trained to write summaries")
    return system


def create_summarizer(hf_model: Any, hf_tokenizer: Any, config: ModelConfig = ModelConfig()) -> Summarizer:  # noqa: B008
    """Wrap a transformers model, with its own task prefix and decoding settings."""
    if config.prefix is None:
        task_settings = getattr(hf_model.config, "task_specific_params", None) or {}
        config = config.model_copy(update={"prefix": task_settings.get("summarization", {}).get("prefix")})
    config = apply_languages(hf_model, hf_tokenizer, config)
    backbone = select_backbone_class(hf_model.config)(hf_model, config)
    decoding = read_decoding(hf_model.generation_config, backbone.max_positions, backbone.is_decoder_only)
    return Summarizer(backbone.create_preprocessor(hf_tokenizer), backbone, decoding)


def read_manifest(name: str) -> tuple[Path, dict[str, Any]]:
    """The model directory that `name` stands for, and its manifest; empty for a model that sumlab did not save."""
    directory = Path(name).expanduser()
    if (directory / CONFIG).is_file():
        directory /= MODEL
        if not directory.is_dir():
            raise UserError(f"the run {name} has not finished, so it has no model yet")
    return directory, read_json(directory / MANIFEST) if (directory / MANIFEST).is_file() else {}


def _load_system(config: ModelConfig) -> System:
    """The manifest's preprocessing settings apply unless `config` sets them."""
    directory, manifest = read_manifest(config.name)
    if directory.is_dir():
        overrides = config.model_dump(exclude_defaults=True) | {"name": str(directory)}
        config = ModelConfig(**manifest.get("model", {}) | overrides)
    if "method" in manifest:
        return import_method_module(manifest["method"], "method").load(config)
    model = create_summarizer(*load_hf_model(config.name), config)
    # The generation config has no key for these settings.
    model.decoding = DecodingConfig(
        **model.decoding.model_dump() | manifest.get("decoding", {}) | manifest.get("strategy", {})
    )
    return model
