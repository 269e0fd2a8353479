"""Sampling and policy-gradient updates of a decoder-only model: sumlab, and transformers' `generate` with TRL.

Both sides update on the same token ids and rewards, one document per update, with a learning rate of 0, so their
gradient norms must agree. The first document is a short warm-up that is not measured.
"""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch
import transformers
lazy import datasets
lazy import trl

from benchmarks.measuring import Job, Results, measure_phase, run_job
from benchmarks.ours import list_texts
from benchmarks.peers import allocate_gradients
from gecsum.config import ContrastiveConfig
from gecsum.objective import ContrastiveObjective
from sumlab.config.decoding import DecodingConfig
from sumlab.config.machine import MachineConfig
from sumlab.config.model import ModelConfig
from sumlab.data.examples import Example, Split
from sumlab.models.generation import generate_for_texts
from sumlab.models.loading import load_summarizer
from sumlab.train.gradient import GradientAccumulator
from sumlab.train.state import TrainingState

SAMPLE_COUNT = 8
TOP_K = 50
WARM_UP_TEXT = "Lunch is at noon."


def run_sumlab(job: Job) -> Results:
    model = load_summarizer(ModelConfig(name=job["model"], max_source_tokens=1024))
    model.move_to_device(MachineConfig(device="cpu")).eval()
    results, length = Results(), job["summary_tokens"] + 1
    decoding = DecodingConfig(
        beams=SAMPLE_COUNT, do_sample=True, top_k=TOP_K, min_length=length, max_length=length, no_repeat_ngram=0
    )
    warm_up_decoding = decoding.model_copy(update={"min_length": 4, "max_length": 4})
    candidates = generate_for_texts(model, [WARM_UP_TEXT], warm_up_decoding, list_texts)
    with measure_phase(results, "sampling"):
        candidates += generate_for_texts(model, job["sources"], decoding, list_texts)

    pairs = zip([WARM_UP_TEXT, *job["sources"]], [WARM_UP_TEXT, *job["references"]], strict=True)
    split = Split.from_examples(
        Example(str(index), source, (summary,)) for index, (source, summary) in enumerate(pairs)
    )
    config = ContrastiveConfig(
        scorer="rouge", loss="policy_gradient", advantage_scale="none", reference_weight=0, pseudo_weight=0
    )
    with tempfile.TemporaryDirectory() as directory:
        objective = ContrastiveObjective(model, split, config, 0, Path(directory), candidates).train()
        examples = list(objective.prepare_examples(0, Path(directory)))
    accumulator, state = GradientAccumulator(objective), TrainingState(model, config)

    def run_update(example: Any) -> float:
        accumulator.accumulate([example])
        return float(state.update(0))

    run_update(examples[0])
    allocate_gradients(model)
    with measure_phase(results, "update") as result:
        result["output"] = [run_update(example) for example in examples[1:]]
    result["rollouts"] = [
        {"prompt_ids": example.source.token_ids, "completion_ids": example.candidates, "rewards": example.qualities}
        for example in examples
    ]
    return results


def run_trl(job: Job) -> Results:
    model = transformers.AutoModelForCausalLM.from_pretrained(job["model"], dtype=torch.float32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(job["model"], padding_side="left")
    results, rollouts, measurement = Results(), job["rollouts"], ExitStack()

    def sample_tokens(rollout: dict[str, Any], length: int) -> None:
        inputs = tokenizer.pad({"input_ids": [rollout["prompt_ids"]]}, return_tensors="pt")
        lengths = {"min_new_tokens": length, "max_new_tokens": length}
        model.generate(**inputs, do_sample=True, top_k=TOP_K, num_return_sequences=SAMPLE_COUNT, **lengths)

    def replay_rollout(prompts: list[str], trainer: Any) -> dict[str, Any]:
        rollout = rollouts[int(prompts[0])]
        indices = [index % len(rollout["rewards"]) for index in range(len(prompts))]
        return {
            "prompt_ids": [rollout["prompt_ids"]] * len(prompts),
            "completion_ids": [rollout["completion_ids"][index] for index in indices],
            "logprobs": None,
            "rewards": [rollout["rewards"][index] for index in indices],
        }

    class MeasureAfterWarmUp(transformers.TrainerCallback):
        def on_step_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
            if state.global_step == 1:
                allocate_gradients(model)
                measurement.enter_context(measure_phase(results, "update"))

    if job["checkpointing"]:  # one configuration is enough to time `generate`
        sample_tokens(rollouts[0], 3)
        with measure_phase(results, "sampling"):
            for rollout in rollouts[1:]:
                sample_tokens(rollout, job["summary_tokens"])

    with tempfile.TemporaryDirectory() as directory, measurement:
        config = trl.GRPOConfig(
            directory,
            use_cpu=True,
            bf16=False,
            activation_checkpointing=job["checkpointing"],
            beta=0,  # no reference model
            scale_rewards="none",
            learning_rate=0,
            num_generations=SAMPLE_COUNT,
            per_device_train_batch_size=job["batch"],
            gradient_accumulation_steps=SAMPLE_COUNT // job["batch"],
            max_steps=len(rollouts),
            shuffle_dataset=False,
            logging_steps=1,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        trainer = trl.GRPOTrainer(
            model,
            lambda rewards, **_: rewards,
            config,
            datasets.Dataset.from_dict({"prompt": [str(index) for index in range(len(rollouts))]}),
            processing_class=tokenizer,
            callbacks=[MeasureAfterWarmUp()],
            rollout_func=replay_rollout,
        )
        trainer.train()
    results["update"]["output"] = [row["grad_norm"] for row in trainer.state.log_history[1:] if "grad_norm" in row]
    return results


if __name__ == "__main__":
    run_job({"sumlab": run_sumlab, "trl": run_trl})
