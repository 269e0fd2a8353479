"""GenCompareSum's extractor. It has no training stage."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import batched, chain
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from sentmask.extractors.base import Extractor, Order
from sumlab.base.errors import UserError
from sumlab.base.filenames import MANIFEST
from sumlab.base.files import read_json
from sumlab.config.model import ModelConfig
from sumlab.data.batches import batch_by_token_budget, map_batches
from sumlab.metrics.bertscore import compute_token_f1
from sumlab.models.generation import generate_for_texts
from sumlab.models.loading import load_starting_model, load_summarizer
from sumlab.models.summarizer import Summarizer
from sumlab.runs.run import Run
from sumlab.runtime.devices import get_search_token_budget
from sumlab_baselines.encoders import TextEncoder, create_text_encoder
from sumlab_baselines.extraction import collect_ngrams, order_with_blocking
from sumlab_baselines.gencomparesum.config import Config, Extraction, GenCompareSumConfig
from sumlab_baselines.reranking import GENERATOR_KEY


def weight_fragments(fragments: Iterable[str], ngram_size: int, fragment_count: int) -> dict[str, int]:
    """A fragment's weight is its count, plus the counts of the less frequent ones that share an n-gram with it."""
    weights: Counter[str] = Counter()
    kept_ngrams: dict[str, set[tuple[str, ...]]] = {}
    for fragment, count in Counter(filter(None, fragments)).most_common():
        ngrams = collect_ngrams(fragment, ngram_size)
        target = next((kept for kept, others in kept_ngrams.items() if ngrams & others), fragment)
        kept_ngrams.setdefault(target, ngrams)
        weights[target] += count
    return dict(weights.most_common(fragment_count))


def compute_sentence_scores(weights: Tensor, similarities: Tensor) -> Tensor:
    """`mean_f weights[f] * similarities[f, s]`, for `[fragments]` and `[fragments, sentences]`."""
    return (weights[:, None] * similarities).mean(0)


class GenCompareSum(Extractor):
    name = "gencomparesum"
    method = "sumlab_baselines.gencomparesum"

    def __init__(
        self,
        extraction: Extraction,
        generator: Summarizer,
        encoder: TextEncoder,
        config: GenCompareSumConfig,
        seed: int,
    ) -> None:
        super().__init__(extraction)
        self.generator, self.encoder, self.config, self.seed = generator, encoder, config, seed
        hf_config, layers = encoder.hf_model.config, encoder.hf_model.encoder.layer
        if config.encoder_layer > len(layers):
            raise UserError(f"gencomparesum.encoder_layer is {config.encoder_layer}; the encoder has {len(layers)}")
        del layers[config.encoder_layer :]
        hf_config.num_hidden_layers = len(layers)

    def order_sentences(self, documents: Sequence[Sequence[str]], references: Sequence[str | None]) -> list[Order]:
        orders = []
        for sentences, fragments in zip(documents, self.generate_fragments(documents), strict=True):
            weights = weight_fragments(fragments, self.config.ngram_size, self.config.fragment_count)
            scores = [0.0] * len(sentences)  # if every fragment is empty
            if weights:
                similarities = self.compute_similarities([*weights], sentences)
                scores = compute_sentence_scores(similarities.new_tensor([*weights.values()]), similarities).tolist()
            orders.append(order_with_blocking(sentences, scores, self.config.ngram_size))
        return orders

    def generate_fragments(self, documents: Sequence[Sequence[str]]) -> list[list[str]]:
        """Each distinct section is decoded once, so that its samples do not depend on the other documents."""
        size = self.config.section_sentences
        sections = [[*map(" ".join, batched(sentences, size, strict=False))] for sentences in documents]
        distinct = [*dict.fromkeys(chain.from_iterable(sections))]
        samples = generate_for_texts(
            self.generator, distinct, self.config.create_decoding(self.seed), lambda sources, groups: groups
        )
        samples_by_section = dict(zip(distinct, samples, strict=True))
        return [[sample.text for section in row for sample in samples_by_section[section]] for row in sections]

    def compute_similarities(self, fragments: Sequence[str], sentences: Sequence[str]) -> Tensor:
        """Return BERTScore F1 from 0 to 1, `[fragments, sentences]`."""
        encoder = self.encoder
        rows = encoder.tokenize_texts([*fragments, *sentences], encoder.max_length)

        def embed_batch(indices: Sequence[int]) -> list[Tensor]:
            inputs = encoder.hf_tokenizer.pad({"input_ids": [rows[index] for index in indices]}, return_tensors="pt")
            states = functional.normalize(encoder.hf_model(**inputs.to(self.device)).last_hidden_state, dim=2)
            return [state[: len(rows[index])] for index, state in zip(indices, states, strict=True)]

        batches = batch_by_token_budget([*map(len, rows)], get_search_token_budget(self.machine, self.device))
        with self.disable_dropout(), torch.no_grad():  # without autocast: bfloat16 rounding reorders close scores
            states, count = map_batches(batches, embed_batch), len(fragments)
            scores = [compute_token_f1(first, second) for first in states[:count] for second in states[count:]]
        return torch.stack(scores).view(count, -1) / 100

    def get_settings(self) -> dict[str, Any]:
        return super().get_settings() | {
            "config": self.config.model_dump(exclude={"generator", "encoder"}),  # these may be local paths
            "seed": self.seed,
            "generator": [self.generator.backbone.get_settings(), self.generator.preprocessor.get_settings()],
            "encoder": self.encoder.get_settings(),
        }

    def save_models(self, directory: Path) -> None:
        self.generator.save(directory / GENERATOR_KEY)
        self.encoder.save(directory)


def train(run: Run[Config]) -> GenCompareSum:
    config, settings, split = run.config, run.config.gencomparesum, run.splits["train"]
    generator_keys = {"model": settings.generator, "decoding": settings.create_decoding(config.seed)}
    generator = load_starting_model(config.model_copy(update=generator_keys), split)
    encoder = create_text_encoder(settings.encoder, config.model, split)
    return GenCompareSum(config.extractor, generator, encoder, settings, config.seed).move_to_device(config.machine)


def load(config: ModelConfig) -> GenCompareSum:
    directory = Path(config.name)
    manifest = read_json(directory / MANIFEST)
    generator = load_summarizer(ModelConfig(name=str(directory / GENERATOR_KEY)))
    extraction, settings = Extraction(**manifest["extraction"]), GenCompareSumConfig(**manifest["config"])
    return GenCompareSum(extraction, generator, TextEncoder.load(directory), settings, manifest["seed"])
