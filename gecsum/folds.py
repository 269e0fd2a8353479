"""Candidates from models that were not trained on the documents.

A model memorizes a small corpus, so its candidates for a training document are unlike its summaries of a new one.
"""

import numpy as np
import torch

from sumlab.base.errors import UserError
from sumlab.candidates.generation import generate_candidates
from sumlab.config.decoding import CandidatesConfig
from sumlab.config.schema import Config
from sumlab.models.loading import load_starting_model
from sumlab.runs.run import Run
from sumlab.shards import get_cache_entry
from sumlab.train.likelihood import LikelihoodObjective


def generate_held_out_candidates[MethodConfig: Config](
    run: Run[MethodConfig], fold_count: int, candidates_config: CandidatesConfig
) -> list[list[str]]:
    """For each training example, the candidates of a model fine-tuned on the other folds."""
    config, split = run.config, run.splits["train"]
    assert config.likelihood  # the config checks this
    source_indices: dict[str, int] = {}
    folds = np.array([source_indices.setdefault(example.source, len(source_indices)) for example in split]) % fold_count
    if len(source_indices) < fold_count:
        raise UserError(f"candidate_folds is {fold_count}, but train has only {len(source_indices)} distinct sources")
    candidates = {}
    for fold in range(fold_count):
        held_out_indices = np.flatnonzero(folds == fold)
        held_out, training_split = split.select(held_out_indices), split.select(np.flatnonzero(folds != fold))
        torch.manual_seed(config.seed)
        model = load_starting_model(config, split)
        objective = LikelihoodObjective(model, training_split, config.likelihood, config.cache)
        run.train(f"likelihood-fold-{fold}", objective, config.likelihood)

        decoding = candidates_config.apply_to(model.decoding)
        key_parts = [model.compute_fingerprint(), held_out.fingerprint, decoding.model_dump(), config.seed]
        entry = get_cache_entry(config.cache, "candidates", *model.get_plugins(), *key_parts)
        sources = model.preprocessor.tokenize_split(held_out, config.cache)
        rows = generate_candidates(model, sources, decoding, config.seed, entry)
        candidates.update({int(index): row["candidates"] for index, row in zip(held_out_indices, rows, strict=True)})
    return [candidates[index] for index in range(len(split))]
