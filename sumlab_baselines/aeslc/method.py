"""The AESLC baseline's three stages. The model is a `SentMask` whose abstractor reads only the extract."""

from pathlib import Path
from typing import cast

import torch

from sentmask.config import WordsConfig
from sentmask.embeddings import initialize_embeddings
from sentmask.gru.preprocessor import WordPreprocessor
from sentmask.method import create_starting_gru
from sentmask.model import SentMask
from sentmask.storage import load_weights
from sentmask.vocabulary import Vocabulary
from sumlab.base.filenames import MANIFEST
from sumlab.base.files import read_json
from sumlab.config.model import ModelConfig
from sumlab.models.summarizer import Summarizer
from sumlab.runs.run import Run
from sumlab_baselines.aeslc.config import Config, Extraction, PointerConfig
from sumlab_baselines.aeslc.extractor import PointerExtractor
from sumlab_baselines.aeslc.objectives import CrossEntropyObjective, SelfCriticalObjective


def train(run: Run[Config]) -> Summarizer:
    config, split, words = run.config, run.splits["train"], run.config.gru.words
    abstractor = create_starting_gru(run)
    if not config.extractor:
        run.train_likelihood(abstractor)
        return abstractor

    torch.manual_seed(config.seed)  # so that the stage is reusable for an abstractor of any size
    vocabulary = cast(WordPreprocessor, abstractor.preprocessor).vocabulary
    extractor = PointerExtractor(config.extractor, vocabulary, words, config.pointer)
    initialize_embeddings(extractor.network.word_embeddings, vocabulary, words)
    extractor.move_to_device(config.machine)
    run.train("extraction", CrossEntropyObjective(extractor, split, config.extraction, config), config.extraction)

    trained_weights = [weight for weight in extractor.parameters() if weight.requires_grad]
    model = SentMask(extractor, abstractor, config.mask).move_to_device(config.machine)
    run.train_likelihood(model)
    if stage := config.reinforcement:
        run.test_baseline(model, "cross-entropy")
        model.requires_grad_(False)
        for weight in trained_weights:
            weight.requires_grad_(True)
        run.train("reinforcement", SelfCriticalObjective(model, split, stage, config), stage)
    return model


def load(config: ModelConfig) -> PointerExtractor:
    """Open the extractor of an export. `sentmask.method.load` opens the whole."""
    directory = Path(config.name)
    manifest = read_json(directory / MANIFEST)
    extractor = PointerExtractor(
        Extraction(**manifest["extraction"]),
        Vocabulary(manifest["vocabulary"], manifest["segmentation"]),
        WordsConfig(**manifest["words"]),
        PointerConfig(**manifest["config"]),
    )
    load_weights(directory, extractor.get_named_weights())
    return extractor
