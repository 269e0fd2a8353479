"""Check the engine on CUDA and time it against transformers, without a network: `python -m benchmarks.cuda [TASK ...]`.

The weights are random, with BART-large's shapes, and outputs have a fixed length.
"""

import argparse
import copy
import random
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers

from benchmarks import peers
from benchmarks.arguments import parse_tasks
from benchmarks.measuring import Results, measure_phase
from benchmarks.ours import train_on_examples
from gecsum.objective import ContrastiveObjective
from sumlab.base.files import SHIPPED_DIRECTORY, read_jsonl
from sumlab.cli.commands.doctor import check_installation
from sumlab.config.decoding import DecodingConfig
from sumlab.config.loading import load_config
from sumlab.config.machine import MachineConfig
from sumlab.data.batches import batch_sequentially
from sumlab.data.examples import Example, Split
from sumlab.models.loading import create_summarizer
from sumlab.models.scratch import train_tokenizer
from sumlab.runtime.devices import get_train_token_budget
from sumlab.train.state import TrainingState

TINY_SIZES = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32}
VOCABULARY_SIZE = 8000


class CudaBenchmark:
    def __init__(self, document_count: int, *, is_tiny: bool) -> None:
        word_count, self.output_length, self.device = (48, 20, "cpu") if is_tiny else (900, 80, "cuda")
        self.split = create_random_split(4 if is_tiny else document_count, word_count)
        self.texts = [example.source for example in self.split[:64]]
        self.tokenizer = train_tokenizer(self.split[:256], VOCABULARY_SIZE)
        config = transformers.BartConfig(**TINY_SIZES | {"vocab_size": VOCABULARY_SIZE} if is_tiny else {})
        torch.manual_seed(0)
        with torch.device(self.device):
            self.hf_model = transformers.BartForConditionalGeneration(config)
        self.hf_model.final_logits_bias[0, len(self.tokenizer) :] = -30  # only ids that the tokenizer has are generated
        self.model = create_summarizer(self.hf_model, self.tokenizer)
        self.model.decoding = DecodingConfig(min_length=self.output_length, max_length=self.output_length)
        self.initial_weights = {name: weight.to("cpu", copy=True) for name, weight in self.model.state_dict().items()}

    def run_doctor(self) -> None:
        check_installation()

    def run_equality(self) -> None:
        """In float32, log-probabilities, gradients and summaries equal transformers'; in bfloat16 they are close."""
        model = self._reset_model(query_scale=1, precision="float32")
        summaries = [example.summary for example in self.split[:3]]
        labels = self._tokenize(summaries)["input_ids"]
        expected, mask = peers.compute_log_probs(self.hf_model, self._tokenize(self.texts[:1]), labels)
        actual = torch.cat(model.log_probs(self.texts[0], summaries))
        torch.testing.assert_close(actual, expected[mask], atol=1e-3, rtol=0)
        gradients = (torch.autograd.grad(values.mean(), [*model.parameters()]) for values in (actual, expected[mask]))
        torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-2)
        print("float32 log-probabilities and gradients equal transformers'")
        hypotheses = self._generate_with_transformers(self.hf_model, self.texts[:4], 4, 20)
        expected_summaries = [*map(model.preprocessor.tokenizer.decode_tokens, hypotheses)]
        assert model.summarize(self.texts[:4], max_length=20) == expected_summaries
        print("float32 beam search equals transformers'")
        model = self._reset_model(query_scale=1, precision="bfloat16")
        error = (torch.cat(model.log_probs(self.texts[0], summaries)) - actual).abs().max()
        print(f"bfloat16 log-probabilities are within {error:.2g} of float32's")
        assert error < 0.15

    def run_search(self) -> None:
        model = self._reset_model()
        hf_model = copy.deepcopy(self.hf_model).bfloat16()
        for beam_count, document_count in ((4, 64), (16, 32), (50, 8)):
            texts = self.texts[:document_count]
            self._compare_times(
                f"{beam_count} beams, {len(texts)} documents",
                sumlab=partial(model.summarize, texts, beams=beam_count),
                transformers=partial(self._generate_with_transformers, hf_model, texts, beam_count, self.output_length),
            )

    def run_graphs(self) -> None:
        model, texts = self._reset_model(), self.texts[:16]

        def generate_candidates(cuda_graphs: bool, **options: Any) -> None:
            model.move_to_device(MachineConfig(device=self.device, cuda_graphs=cuda_graphs))
            model.candidates(texts, **options)

        for label, options in {"16 diverse beams": {}, "8 samples": {"count": 8, "do_sample": True}}.items():
            self._compare_times(
                f"{label}, {len(texts)} documents",
                graphs=partial(generate_candidates, True, **options),
                eager=partial(generate_candidates, False, **options),
            )

    def run_step(self) -> None:
        model, texts = self._reset_model(), self.texts[:8]
        # The peer needs 17 summaries for each document, and `candidates` omits duplicates.
        groups = [
            [self.split[index].summary, *(group * 16)[:16]] for index, group in enumerate(model.candidates(texts))
        ]
        sources = model.preprocessor.tokenize_sources(texts)
        labels = [model.preprocessor.tokenize_summaries(*pair) for pair in zip(sources, groups, strict=True)]
        token_counts = [len(sources[index].token_ids) + sum(map(len, group)) for index, group in enumerate(labels)]
        batch_size = max(1, get_train_token_budget(model.machine, model.device) // max(token_counts))

        def run_backward(log_probs: Any, masks: Any) -> None:
            sum(peers.compute_contrastive_loss(*pair) for pair in zip(log_probs, masks, strict=True)).backward()

        def step_with_sumlab() -> None:
            for batch in batch_sequentially(len(sources), batch_size):
                with model.autocast():
                    scores = model.score_labels([sources[index] for index in batch], [labels[index] for index in batch])
                run_backward(scores.log_probs, scores.mask)

        def step_with_transformers() -> None:
            for batch in batch_sequentially(len(texts), min(batch_size, 4)):
                inputs = self._tokenize([texts[index] for index in batch])
                summaries = self._tokenize([text for index in batch for text in groups[index]])["input_ids"]
                with model.autocast():
                    log_probs, mask = peers.compute_log_probs(self.hf_model, inputs, summaries)
                run_backward(log_probs.chunk(len(batch)), mask.chunk(len(batch)))

        model.train()
        label = f"step, {len(texts)} documents of 17 summaries"
        self._compare_times(label, sumlab=step_with_sumlab, transformers=step_with_transformers)

    def run_round(self) -> None:
        self._reset_model()
        self._time_round(self.split, "all GPU memory")

    def run_small_gpu(self) -> None:
        self._reset_model(precision="bfloat16", train_tokens=3072, search_tokens=49152)
        if self.device == "cuda":
            torch.cuda.set_per_process_memory_fraction(min(1.0, 12 * 2**30 / torch.cuda.mem_get_info()[1]))
        self._time_round(self.split[:64], "limited to 12 GiB")

    @torch.no_grad()
    def _reset_model(self, query_scale: float = 20, **machine: Any) -> Any:
        """Restore the initial weights. Without `query_scale`, attention is uniform and all documents get one output."""
        self.model.load_state_dict(self.initial_weights)
        self.model.zero_grad()
        for layer in self.hf_model.model.decoder.layers:
            layer.encoder_attn.q_proj.weight *= query_scale
        if self.device == "cuda":
            torch.cuda.set_per_process_memory_fraction(1.0)
            torch.cuda.empty_cache()
        return self.model.move_to_device(MachineConfig(device=self.device, **machine)).eval()

    def _compare_times(self, label: str, **functions: Callable[[], Any]) -> None:
        results = Results()
        for name, function in [*functions.items()] * 2:  # the first repetition is a warm-up
            with measure_phase(results, name, self.device):
                function()
        cells = [f"{name} {result['seconds']:.2f} s, {result['gib']:.1f} GiB" for name, result in results.items()]
        first, second = results.values()
        print(f"{label}: {'; '.join(cells)}; {second['seconds'] / first['seconds']:.1f}x")

    def _time_round(self, split: Split, label: str) -> None:
        """Generate, self-score and train for one pass, with the settings of gecsum/cnndm."""
        stage, results = load_config("gecsum/cnndm").contrastive, Results()
        with tempfile.TemporaryDirectory() as directory, measure_phase(results, "round", self.device) as result:
            objective = ContrastiveObjective(self.model.train(), split, stage, 0, Path(directory))
            start_time = time.perf_counter()
            examples = objective.prepare_examples(0, Path(directory))
            seconds = time.perf_counter() - start_time
            print(f"round of {len(examples)} documents, {label}: {seconds:.1f} s to generate and score")
            train_on_examples(objective, TrainingState(self.model, stage), examples)
        print(f"  {result['seconds']:.1f} s with the updates; {result['gib']:.1f} GiB above the weights")

    def _tokenize(self, texts: list[str]) -> Any:
        inputs = self.tokenizer(texts, padding=True, truncation=True, max_length=1024, return_tensors="pt")
        return {name: inputs[name].to(self.device) for name in ("input_ids", "attention_mask")}

    def _generate_with_transformers(self, hf_model: Any, texts: list[str], beam_count: int, length: int) -> Any:
        options = {"min_length": length, "max_length": length, "no_repeat_ngram_size": 3, "early_stopping": True}
        return hf_model.generate(**self._tokenize(texts), num_beams=beam_count, **options).tolist()


def create_random_split(document_count: int, max_word_count: int) -> Split:
    """Return the sample's words in random order, at the lengths of news articles and their highlights."""
    words = " ".join(row["source"] for row in read_jsonl(SHIPPED_DIRECTORY / "data/sample/train.jsonl")).split()
    generator = random.Random(0)

    def create_text(word_count: int) -> str:
        return " ".join(generator.choices(words, k=word_count))

    word_counts = [generator.randint(max_word_count // 2, max_word_count) for _ in range(document_count)]
    return Split.from_examples(
        Example(str(index), create_text(word_count), (create_text(max_word_count // 16),))
        for index, word_count in enumerate(word_counts)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rehearse", action="store_true", help="run a tiny model on a CPU, to check the script")
    parser.add_argument("--documents", type=int, default=256, help="the size of the round; the paper's is 3200")
    arguments = parse_tasks(parser, CudaBenchmark)
    if not (arguments.rehearse or torch.cuda.is_available()):
        parser.error("PyTorch finds no CUDA device; --rehearse runs on a CPU")
    sys.stdout.reconfigure(line_buffering=True)
    benchmark, failed_tasks = CudaBenchmark(arguments.documents, is_tiny=arguments.rehearse), []
    for task in arguments.tasks:
        try:
            getattr(benchmark, f"run_{task}")()
        except Exception:
            print(f"{task} failed:\n{traceback.format_exc()}")
            failed_tasks.append(task)
    if failed_tasks:
        sys.exit(f"failed tasks: {', '.join(failed_tasks)}")


if __name__ == "__main__":
    main()
