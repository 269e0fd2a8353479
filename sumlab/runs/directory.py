"""Read access to a run directory. Tables, figures and reports read runs only through this."""

import textwrap
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sumlab.base.errors import CorruptFileError
from sumlab.base.filenames import (
    BASELINE,
    BEST_CHECKPOINT,
    CHECKPOINTS,
    CONFIG,
    ENVIRONMENT,
    EXAMPLE_SCORES,
    LATEST_CHECKPOINT_PATTERN,
    LOG,
    METRICS,
    MODEL,
    PREDICTIONS,
)
from sumlab.base.files import read_json, read_jsonl
from sumlab.config.loading import build_config, merge_values
from sumlab.config.schema import Config
from sumlab.config.yaml_text import read_yaml
from sumlab.metrics import Evaluation

PRINTED_EXAMPLE_COUNT = 3
DEFAULT_BASELINE_LABEL = "starting model"
RESULT_PATTERNS = (
    MODEL,
    PREDICTIONS,
    METRICS,
    f"{CHECKPOINTS}/*/{BEST_CHECKPOINT}",
    f"{CHECKPOINTS}/*/{LATEST_CHECKPOINT_PATTERN}",
)


@dataclass(frozen=True)
class RunDirectory:
    path: Path

    @property
    def is_run(self) -> bool:
        """Whether sumlab wrote this directory; other tools also write a file named environment.json."""
        try:
            return "sumlab" in self.environment["versions"] and "data" in self.environment
        except OSError, CorruptFileError, LookupError, TypeError:
            return False

    @property
    def has_results(self) -> bool:
        """False for a run that failed before its first checkpoint, whose directory any config may reuse."""
        return self.is_run and any(any(self.path.glob(pattern)) for pattern in RESULT_PATTERNS)

    @property
    def finished(self) -> bool:
        return (self.path / METRICS).is_file()

    @property
    def environment(self) -> dict[str, Any]:
        return read_json(self.path / ENVIRONMENT)

    @property
    def started_in_format1(self) -> bool:
        """Whether sumlab 0.1 started this run, or the run that it continues."""
        if not self.is_run:
            return False
        return self.environment.get("started_in_format1", self.environment["versions"]["sumlab"].startswith("0.1."))

    @property
    def config(self) -> dict[str, Any]:
        return read_yaml(self.path / CONFIG)

    def load_config(self) -> Config:
        """The validated config that the run was made with, even if config.yaml has been edited since."""
        values = (self.is_run and self.environment.get("config")) or self.config
        return self.migrate_config(build_config(values | {"output_dir": str(self.path)}))

    def migrate_config(self, config: Config) -> Config:
        """For a run from sumlab 0.1, give each newer key that `config` leaves unset the behaviour of that version."""
        if not self.started_in_format1:
            return config
        return build_config(merge_values(config.format1_values, config.model_dump(exclude_unset=True)))

    @property
    def evaluation(self) -> Evaluation:
        evaluation = Evaluation.from_json(read_json(self.path / METRICS), read_json(self.path / EXAMPLE_SCORES))
        return replace(evaluation, label=self.label, baseline_label=self.baseline_label)

    @property
    def metrics(self) -> dict[str, float]:
        return read_json(self.path / METRICS)["metrics"]

    @property
    def predictions(self) -> list[dict[str, Any]]:
        return read_jsonl(self.path / PREDICTIONS)

    @property
    def validation_scores(self) -> dict[str, list[float]]:
        """By stage, in training order, the score of each validation from step 0 on."""
        scores: dict[str, list[float]] = {}
        for record in read_jsonl(self.path / LOG):
            if record["event"] == "validation":
                scores.setdefault(record["stage"], []).append(record["score"])
        return scores

    @property
    def discarded_stages(self) -> list[str]:
        """The stages of a finished run that ended with their starting model."""
        if (stages := read_json(self.path / METRICS).get("stages")) is not None:
            return [name for name, outcome in stages.items() if not outcome["kept"]]
        # sumlab 0.1 kept a stage if any step scored above step 0.
        return [name for name, scores in self.validation_scores.items() if max(scores) == scores[0]]

    @property
    def baseline(self) -> RunDirectory | None:
        baseline = RunDirectory(self.path / BASELINE)
        return baseline if baseline.finished else None

    @property
    def baseline_label(self) -> str | None:
        """What the run's `baseline/` holds, such as "starting model" or "extractor"."""
        return self.baseline.label if self.baseline else None

    @property
    def label(self) -> str | None:
        """What this directory holds if it is a run's `baseline/`, else None."""
        if self.finished and (label := read_json(self.path / METRICS).get("label")):
            return label
        parent = self.path.absolute().parent
        if self.path.absolute().name != BASELINE or (self.path / CONFIG).exists() or not (parent / CONFIG).is_file():
            return None
        # sumlab 0.1 stored no label.
        return "extractor" if RunDirectory(parent).config.get("extractor") else DEFAULT_BASELINE_LABEL

    def __str__(self) -> str:
        """The first few summaries, the scores, and what qualifies them."""
        label = self.baseline_label
        baseline_rows = self.baseline.predictions if self.baseline else []
        blocks = []
        for index, row in enumerate(self.predictions[:PRINTED_EXAMPLE_COUNT]):
            texts = {"source": row["source"], "reference": next(iter(row["references"]), "")}
            texts |= {label: baseline_rows[index]["prediction"]} if label else {}
            texts |= {"prediction": row["prediction"]}
            width = max(map(len, texts)) + 1
            blocks.append("\n".join(f"{name:<{width}} {textwrap.shorten(text, 300)}" for name, text in texts.items()))
        return "\n\n".join([*blocks, "\n".join([str(self.path), str(self.evaluation), *self.format_notes()])])

    def format_notes(self) -> list[str]:
        summary = read_json(self.path / METRICS)
        shares = {name.replace("_", " "): share for name, share in summary.get("truncation", {}).items() if share}
        overlap = summary.get("overlap", {})
        notes = {
            "baseline": self.baseline_label,
            "discarded stages": ", ".join(self.discarded_stages),
            "truncated": ", ".join(f"{share:.1%} of {name}" for name, share in shares.items()),
            "training rows with a validation or test source": overlap.get("train_rows")
            and f"{overlap['train_rows']:,} ({'excluded' if overlap['excluded'] else 'kept'})",
        }
        return [f"{name}: {text}" for name, text in notes.items() if text]
