"""What SimCLS and SummaReranker share: a frozen generator, a trained text encoder, their stages and their export."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

from torch import nn

from sumlab.base.errors import UserError
from sumlab.base.filenames import MANIFEST
from sumlab.base.files import compute_digest, read_json, reset_permissions, write_json
from sumlab.candidates.reranker import Reranker
from sumlab.config.loading import validate_values
from sumlab.config.model import ModelConfig
from sumlab.data.examples import Split
from sumlab.models.loading import load_starting_model, load_summarizer
from sumlab.models.summarizer import Summarizer
from sumlab.models.system import System, compute_tensor_digest, prefix_names
from sumlab.runs.run import Run
from sumlab.shards import Row
from sumlab.train.checkpoints import assign_weights, save_tensors
from sumlab.train.objective import Objective
from sumlab_baselines.config import STAGE_NAME, RerankerConfig
from sumlab_baselines.encoders import ENCODER_KEY, HEAD_KEY, TextEncoder, create_text_encoder

GENERATOR_KEY = "generator"  # a directory name and tensor prefix


class EncoderReranker[Settings: RerankerConfig](Reranker):
    """`identifier` is the name of the method's package."""

    settings_class: ClassVar[type[Any]]
    untrained_digest: str | None = None  # `compute_encoder_digest` before training

    def __init__(self, generator: Summarizer, encoder: TextEncoder, settings: Settings) -> None:
        super().__init__(generator, settings.candidates)
        self.encoder, self.settings, self.head = encoder, settings, nn.Module()
        if (token_count := self.get_max_input_length()) > encoder.max_length:
            raise UserError(
                f"reranker.max_source_tokens and max_candidate_tokens allow inputs of {token_count} tokens,"
                f" but the encoder has {encoder.max_length} positions"
            )

    @classmethod
    def load(cls, directory: Path) -> Self:
        settings = validate_values(cls.settings_class, read_json(directory / MANIFEST)["reranker"])
        generator = load_summarizer(ModelConfig(name=str(directory / GENERATOR_KEY)))
        reranker = cls(generator, TextEncoder.load(directory), settings)
        if head_weights := dict(reranker.head.named_parameters()):
            assign_weights(head_weights, directory / f"{HEAD_KEY}.safetensors")
        return reranker

    def compute_encoder_digest(self) -> str:
        """In bfloat16, so that the digest is the same while FSDP holds the weights in that type."""
        return compute_digest([compute_tensor_digest(weight.bfloat16()) for weight in self.encoder.parameters()])

    def is_untrained(self) -> bool:
        return self.compute_encoder_digest() == self.untrained_digest

    def predict(self, split: Split, cache: Path) -> Sequence[Row]:
        """An untrained reranker predicts as its generator, so that the stage's gain is measured over the generator."""
        return self.generator.predict(split, cache) if self.is_untrained() else super().predict(split, cache)

    def get_max_input_length(self) -> int:
        return max(self.settings.max_source_tokens, self.settings.max_candidate_tokens)

    def get_named_weights(self) -> dict[str, nn.Parameter]:
        return (
            prefix_names(GENERATOR_KEY, self.generator.get_named_weights())
            | dict(self.encoder.hf_model.named_parameters(ENCODER_KEY))
            | dict(self.head.named_parameters(HEAD_KEY))
        )

    def get_settings(self) -> dict[str, Any]:
        return super().get_settings() | {
            "reranker": self.settings.model_dump(exclude={"encoder"}),
            "encoder": self.encoder.get_settings(),
        }

    def save(self, directory: str | Path) -> None:
        directory = Path(directory).expanduser()
        self.generator.save(directory / GENERATOR_KEY)
        self.encoder.save(directory)
        if head_weights := dict(self.head.named_parameters()):
            save_tensors(directory / f"{HEAD_KEY}.safetensors", head_weights)
        settings = self.settings.model_dump(exclude={"encoder"})  # `encoder` may be a local path
        write_json(directory / MANIFEST, {"method": self.identifier, "reranker": settings})
        reset_permissions(directory)


def train_reranker[Model: EncoderReranker[Any]](
    run: Run[Any], reranker_class: type[Model], create_objective: Callable[[Model], Objective[Any]]
) -> System:
    """Train the generator, then the reranker. If the reranker's stage is discarded, return the generator alone."""
    config, split = run.config, run.splits["train"]
    generator = load_starting_model(config, split)
    encoder = create_text_encoder(config.reranker.encoder, config.model, split)
    if config.machine.checkpoint_activations:
        encoder.hf_model.activation_checkpointing_enable()
    reranker = reranker_class(generator, encoder, config.reranker)
    reranker.untrained_digest = reranker.compute_encoder_digest()
    run.train_likelihood(generator)
    run.test_baseline(generator, "generator")
    generator.requires_grad_(False)
    run.train(STAGE_NAME, create_objective(reranker.move_to_device(config.machine)), config.finetuning)
    return generator if reranker.is_untrained() else reranker
