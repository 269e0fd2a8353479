"""GECSum from start to finish: the likelihood stage, then the contrastive one."""

from pathlib import Path

from gecsum.config import Config
from gecsum.folds import generate_held_out_candidates
from gecsum.objective import ContrastiveObjective
from gecsum.reranker import ContrastiveReranker
from gecsum.rounds import CandidateRanker
from sumlab.base.filenames import CANDIDATES
from sumlab.base.files import write_jsonl
from sumlab.candidates.files import read_candidates
from sumlab.config.model import ModelConfig
from sumlab.models.loading import load_starting_model
from sumlab.models.summarizer import Summarizer
from sumlab.models.system import System
from sumlab.runs.run import Run
from sumlab.runtime import distributed


def train(run: Run[Config]) -> System:
    config, split, stage = run.config, run.splits["train"], run.config.contrastive
    # The file is read first, so that an error in it shows before any training.
    candidates = (
        read_candidates(Path(stage.candidate_file).expanduser(), split) if stage and stage.candidate_file else None
    )
    model = load_starting_model(config, split)
    run.train_likelihood(model)
    if not stage:
        return model
    run.test_baseline(model)
    if stage.candidate_folds and split:
        candidates = generate_held_out_candidates(run, stage.candidate_folds, stage.candidates)

    system: Summarizer | ContrastiveReranker = model
    if stage.rerank:
        system = ContrastiveReranker(model.copy_frozen(), model, stage.candidates, stage.length_penalty)
        system.move_to_device(config.machine)
    objective = ContrastiveObjective(system, split, stage, config.seed, config.cache, candidates)
    run.train("contrastive", objective, stage)
    if config.case_studies:
        _save_case_studies(run, objective.ranker)
    return system


def load(config: ModelConfig) -> ContrastiveReranker:
    """Only a reranker needs this: GECSum's other models are ordinary transformers checkpoints."""
    return ContrastiveReranker.load(Path(config.name))


def _save_case_studies(run: Run[Config], ranker: CandidateRanker) -> None:
    config = run.config
    split = run.splits[config.evaluate_on][: config.case_studies]
    ranked = ranker.rank_candidates(
        split, ranker.generator.preprocessor.tokenize_split(split, config.cache), config.seed
    )
    rows = [
        {"id": example.id, **{key: row[key] for key in ("candidates", "qualities")}}
        for example, row in zip(split, ranked, strict=True)
    ]
    distributed.run_on_main(lambda: write_jsonl(config.run_directory / CANDIDATES, rows))
