"""SentMask's entry points: `train` trains the extractor and then the abstractor, and `load` opens an export."""

from pathlib import Path
from typing import Any, cast

import torch

from sentmask.config import Config, Extraction, GruConfig, MaskConfig, MemSumConfig
from sentmask.embeddings import initialize_embeddings
from sentmask.extractors.base import Extractor
from sentmask.extractors.lead import Lead
from sentmask.extractors.memsum.extractor import MemSumExtractor
from sentmask.extractors.memsum.objective import MemSumObjective
from sentmask.extractors.oracle import Oracle
from sentmask.extractors.textrank import TextRank
from sentmask.gru.backbone import GruBackbone
from sentmask.gru.preprocessor import WordPreprocessor
from sentmask.model import SentMask
from sentmask.storage import load_weights
from sentmask.vocabulary import Vocabulary
from sumlab.base.errors import UserError
from sumlab.base.filenames import MANIFEST
from sumlab.base.files import read_json
from sumlab.base.plugins import import_method_module
from sumlab.config.decoding import DecodingConfig
from sumlab.config.model import ModelConfig
from sumlab.data.segmentation import Segmentation
from sumlab.models.loading import load_starting_model, load_summarizer
from sumlab.models.summarizer import Summarizer
from sumlab.models.system import System
from sumlab.runs.run import Run

FORMAT1_SEGMENTATION: Segmentation = "latin"
UNTRAINED_EXTRACTORS: dict[str, type[Extractor]] = {
    "lead": Lead,
    "textrank": TextRank,
    "oracle": Oracle,
}


def train(run: Run[Config]) -> System:
    config = run.config
    model = _create_abstractor(run) if config.abstractor else None  # first, to fail early on an invalid model.name
    if config.extractor:
        extractor = train_extractor(run, config.extractor)
        if model is None:
            return extractor
        run.test_baseline(extractor, "extractor")
        model = SentMask(extractor, model, config.mask).move_to_device(config.machine)
    assert model is not None  # Config requires an extractor or an abstractor
    run.train_likelihood(model)
    return model


def load(model_config: ModelConfig) -> System:
    directory = Path(model_config.name)
    manifest = _read_manifest(directory)
    if manifest["kind"] == "sentmask":
        abstractor = load_summarizer(model_config.model_copy(update={"name": str(directory / "abstractor")}))
        return SentMask(_load_extractor(directory / "extractor"), abstractor, MaskConfig(**manifest["mask"]))
    if manifest["kind"] == "extractor":
        return _load_extractor(directory)
    return load_gru(directory)


def create_gru(
    vocabulary: Vocabulary, config: GruConfig, decoding: DecodingConfig, backbone_class: type[GruBackbone] = GruBackbone
) -> Summarizer:
    return Summarizer(WordPreprocessor(vocabulary, config), backbone_class(vocabulary, config), decoding)


def create_starting_gru(run: Run[Any], backbone_class: type[GruBackbone] = GruBackbone) -> Summarizer:
    """Return an untrained model of the `gru` section, with the vocabulary of the training split."""
    config = run.config
    vocabulary = Vocabulary.learn(run.splits["train"], config.gru.words, _select_segmentation(run))
    gru = create_gru(vocabulary, config.gru, config.decoding, backbone_class)
    initialize_embeddings(cast(GruBackbone, gru.backbone).network.word_embeddings, vocabulary, config.gru.words)
    return gru.move_to_device(config.machine)


def load_gru(
    directory: Path, config_class: type[GruConfig] = GruConfig, backbone_class: type[GruBackbone] = GruBackbone
) -> Summarizer:
    manifest = _read_manifest(directory)
    vocabulary = Vocabulary(manifest["vocabulary"], manifest["segmentation"])
    config, decoding = config_class(**manifest["config"]), DecodingConfig(**manifest["decoding"])
    gru = create_gru(vocabulary, config, decoding, backbone_class)
    load_weights(directory, gru.get_named_weights())
    return gru


def _create_abstractor(run: Run[Config]) -> Summarizer:
    config, split = run.config, run.splits["train"]
    if config.abstractor == "transformer":
        model = load_starting_model(config, split)
        if config.extractor and isinstance(model, SentMask):
            raise UserError(
                f"{config.model.name} already has an extractor; set `extractor: null` to continue training it"
            )
        if config.extractor and config.mask.reads == "document":
            model.backbone.check_source_attention()
        return model
    return create_starting_gru(run)


def train_extractor(run: Run[Config], extraction: Extraction) -> Extractor:
    if extraction.name in UNTRAINED_EXTRACTORS:
        return UNTRAINED_EXTRACTORS[extraction.name](extraction, _select_segmentation(run))
    config, split = run.config, run.splits["train"]
    # Reseed, and validate with MemSum's stopping rule, so that the stage is reusable for any abstractor and any K.
    torch.manual_seed(config.seed)
    vocabulary = Vocabulary.learn(split, config.memsum.words, _select_segmentation(run))
    memsum = MemSumExtractor(Extraction(share=None), vocabulary, config.memsum)
    initialize_embeddings(memsum.network.word_embeddings, vocabulary, config.memsum.words)
    memsum.move_to_device(config.machine)
    run.train("memsum", MemSumObjective(memsum, split, config.seed, config.cache), config.memsum.train)
    memsum.extraction = extraction
    return memsum


def _load_extractor(directory: Path) -> Extractor:
    manifest = _read_manifest(directory)
    if manifest["method"] != Extractor.method:
        return import_method_module(manifest["method"], "method").load(ModelConfig(name=str(directory)))
    extraction = Extraction(**manifest["extraction"])
    if extraction.name in UNTRAINED_EXTRACTORS:
        return UNTRAINED_EXTRACTORS[extraction.name](extraction, manifest["segmentation"])
    vocabulary = Vocabulary(manifest["vocabulary"], manifest["segmentation"])
    memsum = MemSumExtractor(extraction, vocabulary, MemSumConfig(**manifest["config"]))
    load_weights(directory, memsum.get_named_weights())
    return memsum


def _read_manifest(directory: Path) -> dict[str, Any]:
    return {"segmentation": FORMAT1_SEGMENTATION} | read_json(directory / MANIFEST)


def _select_segmentation(run: Run[Config]) -> Segmentation:
    return FORMAT1_SEGMENTATION if run.started_in_format1 else "unicode"
