"""Documents for the benchmarks, sampled from the corpora in a data directory."""

import random
from pathlib import Path

from sumlab.data.config import DataConfig
from sumlab.data.examples import Example
from sumlab.data.reading import read_examples
from sumlab.data.splits import load_splits

FILES = {
    "cnndm": ("cnndm/validation_1000.csv", "article", "highlights"),
    "xsum": ("xsum/sample_1000.jsonl", "document", "summary"),
    "samsum": ("samsum/val.json", "dialogue", "summary"),
    "pubmed": ("pubmed/train.jsonl", "text", "summary"),
}


def sample_examples(data: Path, corpus: str, count: int, seed: int) -> list[Example]:
    if corpus in FILES:
        file, source, summary = FILES[corpus]
        examples = read_examples(data / file, source, summary, summary_list="sentences")
    else:
        config = DataConfig.model_validate({"corpus": corpus, "path": str(data / corpus)})
        examples = load_splits(config, Path("runs/.cache"))["train"]
    return random.Random(seed).sample([example for example in examples if example.source], count)
