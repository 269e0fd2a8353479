"""Compare sumlab with its peers on a CPU: `python -m benchmarks.cpu [TASK ...] --old-python PYTHON`.

Each implementation runs in a separate process, with the same inputs, threads, precision and allocator settings.
"""

import argparse
import json
import math
import os
import subprocess
import sys
from statistics import fmean
from typing import Any

from benchmarks.arguments import add_data_arguments, parse_tasks
from benchmarks.corpora import sample_examples
from benchmarks.measuring import Job, Results

# Without these, page faults double the time of transformers' searches.
ALLOCATOR_SETTINGS = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**40)}
MIN_AGREEMENT = 0.98


class CpuBenchmark:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments, self.disagreements = arguments, list[str]()

    def run_round(self) -> None:
        job = self._create_job("cnndm", self.arguments.articles, model="facebook/bart-large-cnn", beams=16)
        ours = self._run_job("ours", "round", job)
        peer = self._run_job("peers", "round", job, self.arguments.old_python)
        for implementation in (ours, peer):
            phases = implementation.values()
            implementation["round"] = {
                "seconds": sum(item["seconds"] for item in phases),
                "gib": max(item["gib"] for item in phases),
            }
        self._print_comparison("16 candidates", ours, "transformers 4.46.3", peer)
        self._print_comparison(
            "16 diverse against 16 plain beams",
            ours,
            "CTranslate2",
            self._run_job("peers", "ctranslate2", job),
            check=False,
        )

    def run_beams4(self) -> None:
        job = self._create_job("cnndm", 2 * self.arguments.articles, model="facebook/bart-large-cnn", beams=4)
        ours, perturbed = (self._run_job("ours", "search", job | {"perturbed": value}) for value in (False, True))
        for name, function_name in [("transformers", "search"), ("CTranslate2", "ctranslate2")]:
            peer = self._run_job("peers", function_name, job)
            for task, results in [("4 beams", ours), ("4 beams, weights that do not fit float16", perturbed)]:
                self._print_comparison(task, results, name, peer, check=name == "transformers")

    def run_int8(self) -> None:
        self._compare_in_int8(2 * self.arguments.articles, beams=4)

    def run_int8_beams16(self) -> None:
        self._compare_in_int8(self.arguments.articles, beams=16)

    def run_beams50(self) -> None:
        job = self._create_job("cnndm", 1, model="facebook/bart-large-cnn", beams=50)
        self._print_comparison(
            "50 beams", self._run_job("ours", "search", job), "transformers", self._run_job("peers", "search", job)
        )

    def run_epoch(self) -> None:
        job = self._create_job("samsum", self.arguments.dialogues, model="facebook/bart-base", batch=8)
        self._print_comparison(
            "likelihood", self._run_job("ours", "epoch", job), "Seq2SeqTrainer", self._run_job("peers", "epoch", job)
        )

    def run_sentmask(self) -> None:
        fixed = {"min_length": 60, "max_length": 60}
        job = self._create_job(
            "cnndm", 2 * self.arguments.articles, model="facebook/bart-base", batch=8, beams=4, decoding=fixed
        )
        for function_name in ("epoch", "search"):
            masked, plain = (
                self._run_job("ours", function_name, job | {"masked": True}),
                self._run_job("ours", function_name, job),
            )
            self._print_comparison("SentMask", masked, "our plain BART", plain, check=False)

    def run_policy_articles(self) -> None:
        self._compare_with_trl("cnndm", summary_tokens=70)

    def run_policy_dialogues(self) -> None:
        self._compare_with_trl("samsum", summary_tokens=25)

    def _compare_in_int8(self, article_count: int, beams: int) -> None:
        job = self._create_job("cnndm", article_count, model="facebook/bart-large-cnn", beams=beams, precision="int8")
        ours, peer = self._run_job("ours", "search", job), self._run_job("peers", "ctranslate2", job)
        self._print_comparison(f"{beams} beams, int8", ours, "CTranslate2", peer, check=False)

    def _compare_with_trl(self, corpus: str, summary_tokens: int) -> None:
        job = self._create_job(
            corpus, self.arguments.articles, model=self.arguments.policy_model, summary_tokens=summary_tokens
        )
        ours = self._run_job("policy", "sumlab", job)
        job["rollouts"] = ours["update"]["rollouts"]
        task = f"{corpus}, prompts of {fmean(len(row['prompt_ids']) for row in job['rollouts'][1:]):.0f} tokens"
        for batch, checkpointing in [(8, True), *((batch, False) for batch in self.arguments.peer_batches)]:
            peer = self._run_job("policy", "trl", job | {"batch": batch, "checkpointing": checkpointing})
            name = f"TRL ({batch} of 8 samples per pass{', checkpointed' if checkpointing else ''})"
            self._print_comparison(task, ours, name, peer)

    def _create_job(self, corpus: str, count: int, **settings: Any) -> Job:
        examples = sample_examples(self.arguments.data, corpus, count, self.arguments.seed)
        examples.sort(key=lambda example: len(example.source) * (corpus == "cnndm"))  # reduces the peer's padding
        texts = {"sources": [item.source for item in examples], "references": [item.summary for item in examples]}
        return {**texts, "batches": self.arguments.peer_batches, **settings}

    def _run_job(self, implementation: str, function_name: str, job: Job, python: str = sys.executable) -> Results:
        command = [python, "-m", f"benchmarks.{implementation}", function_name]
        process = subprocess.run(
            command, input=json.dumps(job), env=os.environ | ALLOCATOR_SETTINGS, capture_output=True, text=True
        )
        if process.returncode:
            sys.exit(f"{' '.join(command)} exited with status {process.returncode}:\n{process.stderr}")
        return json.loads(process.stdout.splitlines()[-1])

    def _print_comparison(self, task: str, ours: Results, name: str, peer: Results, check: bool = True) -> None:
        for phase, peer_result in peer.items():
            result = ours[phase]
            line = f"{task}, {phase}: {result['seconds']:.1f} s, {result['gib']:.2f} GiB;"
            line += f" {name} {peer_result['seconds']:.1f} s, {peer_result['gib']:.2f} GiB;"
            line += f" {peer_result['seconds'] / result['seconds']:.2f}x"
            line += f"; the peer's best batch is {peer_result['batch']}" if "batch" in peer_result else ""
            outputs, peer_outputs = result.get("output"), peer_result.get("output")
            if outputs and len(outputs) == len(peer_outputs):
                agreement = fmean(map(_outputs_agree, outputs, peer_outputs, strict=True))
                line += f"; {agreement:.0%} of {len(outputs)} outputs agree"
                if agreement < 1 and phase == "search":
                    line += f"; {_count_words(outputs)} words against {_count_words(peer_outputs)}"
                self.disagreements += [line] if check and agreement < MIN_AGREEMENT else []
            print(line, flush=True)


def _outputs_agree(actual: str | float, expected: str | float) -> bool:
    return actual == expected if isinstance(actual, str) else math.isclose(actual, float(expected), rel_tol=1e-3)


def _count_words(texts: list[str]) -> int:
    return sum(len(text.split()) for text in texts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--old-python", help="a Python with transformers 4.46.3, which `round` needs")
    parser.add_argument("--articles", type=int, default=2)
    parser.add_argument("--dialogues", type=int, default=64)
    parser.add_argument("--peer-batches", type=int, nargs="+", default=[1, 4], help="the fastest is reported")
    parser.add_argument("--policy-model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    add_data_arguments(parser)
    arguments = parse_tasks(parser, CpuBenchmark)
    if "round" in arguments.tasks and not arguments.old_python:
        parser.error("round needs --old-python")
    benchmark = CpuBenchmark(arguments)
    for task in arguments.tasks:
        getattr(benchmark, f"run_{task}")()
    if benchmark.disagreements:
        sys.exit("outputs disagree:\n" + "\n".join(benchmark.disagreements))


if __name__ == "__main__":
    main()
