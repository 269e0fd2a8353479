"""Times each feature, small and large, in Python and by the command: `python -m benchmarks.features [TASK ...]`."""

import argparse
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from torch.utils.flop_counter import FlopCounterMode

import sumlab
from benchmarks.arguments import add_data_arguments, parse_tasks
from benchmarks.corpora import sample_examples
from benchmarks.ours import train_one_pass
from sentmask.config import Extraction, GruConfig, MaskConfig, MemSumConfig, WordsConfig
from sentmask.extractors.memsum.extractor import MemSumExtractor
from sentmask.extractors.memsum.objective import MemSumObjective
from sentmask.extractors.textrank import TextRank
from sentmask.method import create_gru
from sentmask.model import SentMask
from sentmask.vocabulary import Vocabulary
from sumlab.base.files import write_jsonl, write_text
from sumlab.cli.outputs import format_lines
from sumlab.config.decoding import DecodingConfig
from sumlab.config.stage import LikelihoodConfig
from sumlab.data.examples import Example, Split
from sumlab.metrics import evaluate
from sumlab.metrics.bootstrap import Bootstrap, mean_statistics
from sumlab.metrics.registry import METRICS, find_column
from sumlab.models.backbones.registry import BACKBONES
from sumlab.runtime.process import disable_malloc_trim
from sumlab.train.likelihood import LikelihoodObjective
from sumlab.train.state import TrainingState

BART, T5, SMOLLM = "facebook/bart-base", "google/flan-t5-small", "HuggingFaceTB/SmolLM2-135M-Instruct"


class FeatureBenchmark:
    def __init__(self, data: Path, seed: int, directory: Path) -> None:
        self.sample_examples, self.directory = partial(sample_examples, data, seed=seed), directory

    def run_commands(self) -> None:
        self._time_command("--help", "--help")
        self._time_command("config show", "config", "show", "gecsum/meqsum")
        for count in (1, 900):
            examples, file = self.sample_examples("xsum", count), self.directory / "documents.jsonl"
            write_jsonl(file, ({"source": example.source, "summary": example.summary} for example in examples))
            write_text(self.directory / "lead.txt", format_lines([example.source[:150] for example in examples]))
            write_text(self.directory / "references.txt", format_lines([example.summary for example in examples]))
            self._time_command(f"data show, {count} XSum", "data", "show", file, "--summary", "summary")
            self._time_command(f"evaluate, {count} XSum", "evaluate", "lead.txt", "--references", "references.txt")
        textrank = ("sentmask/baselines/textrank", f"data.train={file}", "data.test=0.8")
        self._time_command("run TextRank, 720 XSum", "run", *textrank, "output_dir=textrank")
        self._time_command("report on that run", "report", "textrank")
        self._time_command("summarize with it, 900 XSum", "summarize", "textrank", file)
        write_text(self.directory / "one.txt", format_lines([self.sample_examples("meqsum", 1)[0].source]))
        self._time_command("summarize with bart-base, 1 MeQSum", "summarize", BART, "one.txt", "max_length=20")

    def run_bart(self) -> None:
        time_call("import transformers and load bart-base", lambda: sumlab.load(BART))
        model = time_call("load bart-base again", lambda: sumlab.load(BART))
        for corpus, count in (("meqsum", 400), ("xsum", 900), ("pubmed", 100)):
            time_call(
                f"tokenize, {count} {corpus}",
                partial(model.preprocessor.tokenize_sources, get_sources(self.sample_examples(corpus, count))),
            )
        for count in (1, 32):
            texts = get_sources(self.sample_examples("meqsum", count))
            time_call(f"4 beams, 20 tokens, {count} meqsum", partial(model.summarize, texts, max_length=20))
        objective = LikelihoodObjective(
            model, Split.from_examples(self.sample_examples("aeslc", 8)), LikelihoodConfig(), self.directory
        )
        state = TrainingState(model, LikelihoodConfig())
        time_call("likelihood step, 8 aeslc", partial(train_one_pass, objective, state, self.directory))
        time_call("write a checkpoint with Adam's moments", partial(state.save, self.directory / "state"))
        time_call("read it", partial(state.load, self.directory / "state"))
        time_call("hash the weights for the cache", model.compute_fingerprint)

    def run_decoding(self) -> None:
        dialogues, lengths = get_sources(self.sample_examples("samsum", 8)), {"min_length": 24, "max_length": 24}
        write_jsonl(self.directory / "one.jsonl", [{"source": dialogues[0]}])
        for name in (T5, SMOLLM):
            model, mbr_model = sumlab.load(name), sumlab.load(name, mbr={"utility": "rouge"})
            with patch.dict(BACKBONES, clear=True):
                generic_model = sumlab.load(name)
            searches = {
                "4 beams": partial(model.summarize, beams=4),
                "4 beams on the generic backbone": partial(generic_model.summarize, beams=4),
                "1 sample": partial(model.summarize, beams=1, do_sample=True, top_k=50),
                "minimum Bayes risk": mbr_model.summarize,
            }
            for label, search in searches.items():
                for texts in (dialogues[:1], dialogues):
                    time_call(f"{name}, {label}, {len(texts)} samsum", partial(search, texts, **lengths))
            options = ("beams=4", "min_length=24", "max_length=24")
            self._time_command(f"summarize with {name}, 1 samsum", "summarize", name, "one.jsonl", *options)

    def run_extractors(self) -> None:
        for corpus, document_count, training_count in (("aeslc", 2000, 64), ("xsum", 900, 16), ("pubmed", 100, 4)):
            split, config = Split.from_examples(self.sample_examples(corpus, document_count)), MemSumConfig()
            time_call(f"TextRank, {document_count} {corpus}", partial(TextRank(Extraction()).rank, get_sources(split)))
            model = MemSumExtractor(Extraction(), Vocabulary.learn(split, config.words), config)
            full_objective = MemSumObjective(model, split, 0, self.directory)
            time_call(
                f"episode search, {document_count} {corpus}",
                partial(full_objective.prepare_examples, 0, self.directory),
            )
            objective, state = (
                MemSumObjective(model, split[:training_count], 0, self.directory),
                TrainingState(model, config.train),
            )
            time_call(
                f"train MemSum, {training_count} {corpus}", partial(train_one_pass, objective, state, self.directory)
            )
            time_call(
                f"rank with MemSum, {training_count} {corpus}", partial(model.rank, get_sources(split[:training_count]))
            )

    def run_gru(self) -> None:
        config, stage = GruConfig(words=WordsConfig(size=10_000, width=128)), LikelihoodConfig(batch_size=32)
        for corpus, count in (("aeslc", 512), ("xsum", 64)):
            vocabulary = Vocabulary.learn(Split.from_examples(self.sample_examples(corpus, 900)), config.words)
            gru = create_gru(vocabulary, config, DecodingConfig(max_length=20))
            model, split = (
                SentMask(TextRank(Extraction()), gru, MaskConfig()),
                Split.from_examples(self.sample_examples(corpus, count)),
            )
            objective, state = LikelihoodObjective(model, split, stage, self.directory), TrainingState(model, stage)
            train = partial(train_one_pass, objective, state, self.directory)
            floor_seconds = measure_floor(train)
            time_call(f"train SentMask-T, {count} {corpus}; its floor is {floor_seconds:.2f} s", train)
            time_call(f"4 beams, 20 words, {count} {corpus}", partial(model.summarize, get_sources(split)))

    def run_metrics(self) -> None:
        examples = self.sample_examples("xsum", 900)
        leads, references = [example.source[:150] for example in examples], [example.summary for example in examples]
        groups, sources = [[reference] for reference in references], get_sources(examples)
        for name in METRICS:
            for count in (1, 4) if find_column(name).column.is_neural else (1, 900):
                score = partial(evaluate, leads[:count], groups[:count], sources=sources[:count], metrics=[name])
                time_call(f"{name}, {count} xsum", score)
        statistics = mean_statistics([[float(len(text)) for text in leads * 12]] * 4)
        time_call("bootstrap, 4 scores of 12,000 examples", lambda: Bootstrap(statistics, 0).intervals())

    def _time_command(self, label: str, *arguments: str | Path) -> None:
        command = [sys.executable, "-m", "sumlab", *arguments]
        time_call(
            f"sumlab {label}", partial(subprocess.run, command, cwd=self.directory, check=True, capture_output=True)
        )


def get_sources(examples: Sequence[Example]) -> list[str]:
    return [example.source for example in examples]


def measure_floor(function: Callable[[], Any]) -> float:
    """Return the seconds that the matrix products of `function` would take at the rate of one large product."""
    with FlopCounterMode(display=False) as counter:
        function()
    size = 2048
    matrix = torch.randn(size, size)
    return counter.get_total_flops() / (2 * size**3) * min(timeit.repeat(lambda: matrix @ matrix, number=1))


def time_call(label: str, function: Callable[[], Any]) -> Any:
    start = time.perf_counter()
    result = function()
    print(f"{time.perf_counter() - start:7.2f} s  {label}", flush=True)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_arguments(parser)
    arguments = parse_tasks(parser, FeatureBenchmark)
    disable_malloc_trim()
    for task in arguments.tasks:
        with tempfile.TemporaryDirectory() as directory:
            getattr(FeatureBenchmark(arguments.data, arguments.seed, Path(directory)), f"run_{task}")()


if __name__ == "__main__":
    main()
