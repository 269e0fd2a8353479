"""The peers' side of each benchmark. It needs only our losses, so it runs under transformers 4.46.3 too."""

import tempfile
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import transformers
from torch import Tensor

from benchmarks.measuring import Job, Results, measure_phase, run_job
from gecsum import ranking_loss, sequence_scores

MAX_POSITIONS = 1024  # BART's; a checkpoint's tokenizer may not state it


def load_model(job: Job) -> tuple[Any, Any]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(job["model"], model_max_length=MAX_POSITIONS)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(job["model"]).eval()
    model.generate(**tokenizer("Warm up.", return_tensors="pt"), min_length=0, max_length=4)
    return model, tokenizer


def measure_best_batch_size(job: Job, search: Callable[[int], list[str]]) -> Results:
    """Search at each batch size, and return the fastest run."""
    runs = []
    for batch in {min(size, len(job["sources"])) for size in job["batches"]}:
        runs.append(Results())
        with measure_phase(runs[-1], "search") as result:
            result.update(output=search(batch), batch=batch)
    return min(runs, key=lambda results: results["search"]["seconds"])


def allocate_gradients(model: Any) -> None:
    """Allocate the gradients beforehand, so that the measured memory is that of the activations."""
    for weight in model.parameters():
        weight.grad = torch.zeros_like(weight)


def generate_texts(model: Any, tokenizer: Any, sources: list[str], batch: int, **options: Any) -> list[str]:
    texts = []
    for start in range(0, len(sources), batch):
        inputs = tokenizer(sources[start : start + batch], padding=True, truncation=True, return_tensors="pt")
        tokens = model.generate(**inputs, **options)
        texts += tokenizer.batch_decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)
    return [text.strip() for text in texts]


def compute_log_probs(model: Any, inputs: dict[str, Tensor], labels: Tensor) -> tuple[Tensor, Tensor]:
    """As in the authors' code: run the encoder once, and repeat its output for each summary."""
    summary_count = len(labels) // len(inputs["input_ids"])
    encoded = model.get_encoder()(**inputs).last_hidden_state.repeat_interleave(summary_count, 0)
    logits = model(
        encoder_outputs=(encoded,),
        attention_mask=inputs["attention_mask"].repeat_interleave(summary_count, 0),
        decoder_input_ids=model.prepare_decoder_input_ids_from_labels(labels),
        use_cache=False,
    ).logits
    return logits.float().log_softmax(-1).gather(2, labels[..., None]).squeeze(2), labels != model.config.pad_token_id


def compute_contrastive_loss(values: Tensor, mask: Tensor) -> Tensor:
    """For one document: the reference in row 0, then its ranked candidates."""
    return -sequence_scores(values[0], mask[0], 1) + ranking_loss(sequence_scores(values[None, 1:], mask[None, 1:]))


def run_beam_search(job: Job) -> Results:
    return measure_best_batch_size(
        job, partial(generate_texts, *load_model(job), job["sources"], num_beams=job["beams"])
    )


def run_gecsum_round(job: Job) -> Results:
    (model, tokenizer), count = load_model(job), job["beams"]

    def tokenize_texts(texts: list[str]) -> Any:
        return tokenizer(texts, padding=True, truncation=True, return_tensors="pt")

    diverse = dict.fromkeys(["num_beams", "num_beam_groups", "num_return_sequences"], count)
    results = measure_best_batch_size(
        job, partial(generate_texts, model, tokenizer, job["sources"], diversity_penalty=1.0, **diverse)
    )
    texts = results["search"]["output"]
    candidates = [texts[start : start + count] for start in range(0, len(texts), count)]
    with measure_phase(results, "self-score") as result, torch.no_grad():
        result["output"] = []
        for reference, group in zip(job["references"], candidates, strict=True):
            qualities = sequence_scores(
                *compute_log_probs(model, tokenize_texts(group), tokenize_texts([reference] * count).input_ids), 1
            )
            result["output"] += qualities.tolist()
    allocate_gradients(model)
    with measure_phase(results, "step") as result:
        for source, reference, group in zip(job["sources"], job["references"], candidates, strict=True):
            compute_contrastive_loss(
                *compute_log_probs(model, tokenize_texts([source]), tokenize_texts([reference, *group]).input_ids)
            ).backward()
        result["output"] = [torch.nn.utils.get_total_norm([weight.grad for weight in model.parameters()]).item()]
    return results


def run_ctranslate2_search(job: Job) -> Results:
    import ctranslate2  # not a `lazy import`: the peers' environments may have an older Python

    tokenizer = transformers.AutoTokenizer.from_pretrained(job["model"], model_max_length=MAX_POSITIONS)
    settings = transformers.GenerationConfig.from_pretrained(job["model"])
    with tempfile.TemporaryDirectory() as directory:
        ctranslate2.converters.TransformersConverter(job["model"]).convert(directory, force=True)
        options = {"compute_type": job.get("precision", "float32"), "intra_threads": torch.get_num_threads()}
        translator = ctranslate2.Translator(directory, **options)
    translator.translate_batch([["<s>", "Warm", "</s>"]], max_decoding_length=4)

    def search_sources(batch: int) -> list[str]:
        translations = translator.translate_batch(
            [*map(tokenizer.convert_ids_to_tokens, tokenizer(job["sources"], truncation=True).input_ids)],
            target_prefix=[[tokenizer.bos_token]] * len(job["sources"]),
            max_batch_size=batch,
            beam_size=job["beams"],
            length_penalty=settings.length_penalty,
            no_repeat_ngram_size=settings.no_repeat_ngram_size,
            min_decoding_length=settings.min_length - 1,
            max_decoding_length=settings.max_length - 2,
        )
        return [tokenizer.convert_tokens_to_string(result.hypotheses[0][1:]).strip() for result in translations]

    return measure_best_batch_size(job, search_sources)


def run_trainer_epoch(job: Job) -> Results:
    (model, tokenizer), results = load_model(job), Results()
    with tempfile.TemporaryDirectory() as directory, measure_phase(results, "epoch"):
        pairs = zip(job["sources"], job["references"], strict=True)
        transformers.Seq2SeqTrainer(
            model,
            transformers.Seq2SeqTrainingArguments(
                directory,
                num_train_epochs=1,
                per_device_train_batch_size=job["batch"],
                label_smoothing_factor=0.1,
                save_strategy="no",
                report_to="none",
                disable_tqdm=True,
            ),
            data_collator=transformers.DataCollatorForSeq2Seq(tokenizer, model),
            train_dataset=[tokenizer(source, text_target=summary, truncation=True) for source, summary in pairs],
        ).train()
    return results


if __name__ == "__main__":
    run_job(
        {
            "search": run_beam_search,
            "round": run_gecsum_round,
            "ctranslate2": run_ctranslate2_search,
            "epoch": run_trainer_epoch,
        }
    )
