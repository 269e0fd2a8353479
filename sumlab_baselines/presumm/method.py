"""The stages of BertSumExt, BertSumAbs and BertSumExtAbs."""

from pathlib import Path

import torch

from sentmask.storage import load_weights
from sumlab.base.filenames import MANIFEST
from sumlab.base.files import read_json
from sumlab.config.decoding import DecodingConfig
from sumlab.config.model import ModelConfig
from sumlab.models.summarizer import Summarizer, check_max_length
from sumlab.models.system import System
from sumlab.runs.run import Run
from sumlab_baselines.encoders import TextEncoder, create_text_encoder
from sumlab_baselines.presumm.abstractor import BertSumAbsBackbone, TwoRateObjective
from sumlab_baselines.presumm.config import Config, Extraction, PreSummConfig
from sumlab_baselines.presumm.encoder import DECODER_POSITIONS, DocumentEncoder
from sumlab_baselines.presumm.extractor import BertSumExt, BertSumExtObjective


def train(run: Run[Config]) -> System:
    config, settings, split = run.config, run.config.presumm, run.splits["train"]
    check_max_length(config.decoding, DECODER_POSITIONS)
    encoder = DocumentEncoder(create_text_encoder(settings.encoder, config.model, split), settings, config.model)
    if config.machine.checkpoint_activations:
        encoder.bert.hf_model.activation_checkpointing_enable()
    if config.extractor:
        extractor = BertSumExt(config.extractor, encoder, settings).move_to_device(config.machine)
        run.train("extraction", BertSumExtObjective(extractor, split, config.extraction, config), config.extraction)
        if not config.abstractor:
            return extractor
        run.test_baseline(extractor, "extractor")
    torch.manual_seed(config.seed)  # the decoder's weights must not depend on whether `extraction` was cached
    model = Summarizer(encoder.preprocessor, BertSumAbsBackbone(encoder, settings), config.decoding)
    objective = TwoRateObjective(model.move_to_device(config.machine), split, config.likelihood, config.cache)
    run.train("likelihood", objective, config.likelihood)
    return model


def load(config: ModelConfig) -> System:
    directory = Path(config.name)
    manifest = read_json(directory / MANIFEST)
    settings = PreSummConfig(**manifest["presumm"])
    if manifest["kind"] == "extractor":
        encoder = DocumentEncoder(TextEncoder.load(directory), settings, ModelConfig(**manifest["model"]))
        extractor = BertSumExt(Extraction(**manifest["extraction"]), encoder, settings)
        load_weights(directory, extractor.get_head_weights())
        return extractor
    backbone = BertSumAbsBackbone(DocumentEncoder(TextEncoder.load(directory), settings, config), settings)
    load_weights(directory, backbone.get_decoder_weights())
    return Summarizer(backbone.encoder.preprocessor, backbone, DecodingConfig(**manifest["decoding"]))
