import os
from pathlib import Path

import pytest
lazy import torch

from sumlab.base.files import SHIPPED_DIRECTORY, read_jsonl
from sumlab.data.examples import Example, Split
lazy from sumlab.config.decoding import DecodingConfig
lazy from sumlab.config.model import ModelConfig, ScratchConfig
lazy from sumlab.models.loading import create_summarizer
lazy from sumlab.models.scratch import create_scratch_model, train_tokenizer


@pytest.fixture(scope="session")
def sample():
    rows = read_jsonl(SHIPPED_DIRECTORY / "data/sample/train.jsonl")
    return Split.from_examples(Example(str(index), row["source"], (row["summary"],)) for index, row in enumerate(rows))


@pytest.fixture(scope="session")
def tokenizer(sample):
    return train_tokenizer(sample, 400)


@pytest.fixture
def wrap_hf_model(tokenizer):
    """Wrap a tiny transformers model, which is then given token ids directly."""
    return lambda hf_model, *options: create_summarizer(hf_model, tokenizer, *options).eval()


@pytest.fixture
def small_model(sample):
    """A random float64 BART that reads text."""
    torch.manual_seed(0)
    options = ModelConfig(dropout=0.0, scratch=ScratchConfig(vocabulary=400, width=16, layers=2, heads=2))
    model = create_summarizer(*create_scratch_model(options, sample), options).double().eval()
    with torch.no_grad():
        for weight in model.parameters():
            weight.add_(torch.randn_like(weight), alpha=0.2)
    model.decoding = DecodingConfig(max_length=10)
    return model


@pytest.fixture(scope="session")
def real_data():
    if "SUMLAB_DATA" not in os.environ:
        pytest.skip("needs the real corpora; set SUMLAB_DATA")
    return Path(os.environ["SUMLAB_DATA"])
