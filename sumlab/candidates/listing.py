"""A model's candidates for given examples, with the value of each scorer."""

from collections.abc import Mapping, Sequence
from typing import Any

from sumlab.base.errors import UserError
from sumlab.candidates.generation import score_candidates
from sumlab.candidates.scorers import Scorer
from sumlab.data.examples import Example
from sumlab.models.summarizer import Summarizer
from sumlab.models.system import System


def list_candidates(
    model: System, examples: Sequence[Example], scorers: Mapping[str, Scorer], options: Mapping[str, Any]
) -> list[tuple[list[str], dict[str, list[float]]]]:
    """For each example: its distinct candidates, likeliest first, and their values by scorer name."""
    if not isinstance(model, Summarizer):
        raise UserError(f"{model.identifier} only selects among given texts, so it has no candidates to list")
    groups = model.candidates([example.source for example in examples], **options)
    scores = {name: score_candidates(model, scorer, examples, groups) for name, scorer in scorers.items()}
    return [(group, {name: values[index] for name, values in scores.items()}) for index, group in enumerate(groups)]
