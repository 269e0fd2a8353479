import itertools
import math

import pytest
import torch

import sumlab
from sentmask.config import WordsConfig
from sentmask.method import create_gru
from sentmask.model import SentMask
from sentmask.vocabulary import SPECIAL_TOKENS, Vocabulary
from sumlab.base.files import read_jsonl
from sumlab.config.loading import load_config
from sumlab.data.examples import Example, Split
from sumlab_baselines.aeslc.extractor import PointerExtractor
from sumlab_baselines.aeslc.objectives import CrossEntropyObjective, SelfCriticalObjective, find_positive_sentences
from tests.sumlab_baselines.cue_task import compute_accuracy, write_cue_task

CONFIG = load_config("baselines/aeslc-smoke")
VOCABULARY = Vocabulary([*SPECIAL_TOKENS, *"pqrs"])


@pytest.fixture
def extractor():
    torch.manual_seed(0)
    return PointerExtractor(CONFIG.extractor, VOCABULARY, WordsConfig(width=4), CONFIG.pointer).double()


def create_objective(objective_class, model, *sources):
    split = Split.from_examples(Example(str(index), source, ("q r",)) for index, source in enumerate(sources))
    objective = objective_class(model, split, CONFIG.extraction, CONFIG)
    return objective, [*objective.prepare_examples(0, None)]


def test_a_positive_sentence_shares_a_non_stopword_with_the_subject():
    sentences = ["The lunch is here.", "See the BUDGET.", "A meeting, too."]
    assert find_positive_sentences(sentences, "The budget meeting") == [1, 2]
    assert find_positive_sentences(sentences[1:], "A holiday") == [0]


def test_cross_entropy_of_a_uniform_pointer_equals_a_value_derived_by_hand(extractor):
    torch.nn.init.zeros_(extractor.network.attention.energy.weight)
    objective, batch = create_objective(CrossEntropyObjective, extractor, "p\nq\ns\nr", "s\nq")
    # 4 sentences, then 3 or stop, then 2 or stop; and 2 sentences, then 1 or stop.
    assert objective(batch)["extraction"].item() == pytest.approx(math.log(4 * 4 * 3) + math.log(2 * 2))


def test_path_probabilities_sum_to_one_regardless_of_padding(extractor):
    network, document = extractor.network, [[4, 5], [6]]
    paths = [[*path, 0, 0] for size in (1, 2) for path in itertools.permutations([1, 2], size)]

    def score_paths(*other_documents):
        rows = [*paths, *[[1, 2, 3]] * len(other_documents)]
        encoded = network.encode([document] * len(paths) + [*other_documents])
        selections = network.select_sentences(encoded, lambda step, _: torch.tensor([row[step] for row in rows]))
        return selections.log_probs[: len(paths)]

    assert score_paths().exp().sum().item() == pytest.approx(1)
    torch.testing.assert_close(score_paths([[7, 6, 5, 4, 7, 6, 5], [4], [5]]), score_paths())


def test_the_policy_loss_equals_a_value_derived_by_hand(extractor, monkeypatch):
    """With two sentences and a uniform pointer, every path has probability 0.25."""
    torch.nn.init.zeros_(extractor.network.attention.energy.weight)
    model = SentMask(extractor, create_gru(VOCABULARY, CONFIG.gru, CONFIG.decoding), CONFIG.mask)
    objective, batch = create_objective(SelfCriticalObjective, model, "p\nq")
    monkeypatch.setattr(objective, "compute_rewards", lambda batch, paths: torch.tensor([0.9, 0.5]))
    assert objective(batch)["policy"].item() == pytest.approx(0.5545, abs=1e-4)


def test_the_extractor_and_the_abstractor_learn_the_task(tmp_path):
    run = sumlab.run(
        "baselines/aeslc-smoke",
        *write_cue_task(tmp_path),
        "extraction={epochs: 4, validate_every: end}",
        "likelihood={epochs: 5, batch_size: 8, validate_every: end}",
        "reinforcement=null",
    )
    assert [row["selected"] for row in run.predictions] == [[index % 4] for index in range(8)]
    assert compute_accuracy(run) == 1


def test_the_reward_alone_teaches_the_extractor(tmp_path):
    """The abstractor is trained on an untrained pointer's sentences, and often cannot see the topic."""
    run = sumlab.run(
        "baselines/aeslc-smoke",
        *write_cue_task(tmp_path, sentence_count=2),
        "pointer.max_extracted=1",
        "gru.dropout=0",
        "extraction.lr=1e-9",
        "likelihood={epochs: 10, batch_size: 12, lr: 2e-2, validate_every: end}",
        "reinforcement={epochs: 5, batch_size: 16, lr: 1e-2, validate_every: end}",
    )
    rewards = [record["reward"] for record in read_jsonl(run.path / "log.jsonl") if "reward" in record]
    assert rewards[-1] > rewards[0]
    assert compute_accuracy(run.baseline) < compute_accuracy(run) == 1
