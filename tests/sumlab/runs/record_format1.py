"""Write format1.tar.xz to the working directory. Run it in an empty directory, with sumlab 0.1.0 on PYTHONPATH."""

import json
import shutil
import signal
import tarfile
from contextlib import suppress
from pathlib import Path

import sumlab
from sumlab.train.state import TrainingState

SIZES = [
    "model.scratch={vocabulary: 300, width: 4, layers: 1, heads: 1}",
    "data.limit={train: 8, validation: 3, test: 3}",
    "likelihood={epochs: 2, lr: 0.1}",
]
WORDS = "words: {width: 4, size: 60}"
RUNS = {
    "gecsum": ["gecsum/smoke"],
    "reranker": ["gecsum/smoke", "contrastive.rerank=true"],
    "sentmask": ["sentmask/smoke", f"memsum={{{WORDS}, feed_forward: 4}}"],
    "gru": ["sentmask/smoke", "abstractor=gru", "extractor.name=textrank", f"gru={{{WORDS}, hidden: 4}}"],
}
UNFINISHED = ["gecsum/smoke", "contrastive.batch_size=2", *SIZES, "output_dir=unfinished"]


def interrupt_contrastive_stage(state, rate, update=TrainingState.update):
    if state.stage.batch_size == 2 and state.step == 0:
        signal.raise_signal(signal.SIGINT)
    return update(state, rate)


if __name__ == "__main__":
    for name, arguments in RUNS.items():
        sumlab.run(*arguments, *SIZES, f"output_dir={name}")
    TrainingState.update = interrupt_contrastive_stage
    with suppress(KeyboardInterrupt):
        sumlab.run(*UNFINISHED)
    shutil.copytree("unfinished", "resumed")
    sumlab.run(*UNFINISHED, "output_dir=resumed")
    with tarfile.open("format1.tar.xz", "w:xz") as archive:
        for name in [*RUNS, "unfinished"]:
            path = Path(name, "environment.json")
            path.write_text(json.dumps(json.loads(path.read_text()) | {"platform": "Linux"}, indent=2))
            archive.add(name)
        archive.add("resumed/log.jsonl", "expected_log.jsonl")
