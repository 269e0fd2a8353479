"""Each system learns which of two summaries belongs to a source, from a model that knows only the summaries."""

from itertools import cycle, product

import pytest

import sumlab
from sumlab.base.errors import UserError
from sumlab.base.files import read_jsonl, write_jsonl
from sumlab.models.summarizer import Summarizer

TOPICS = ["asthma", "gout"]
FILLERS = ["hello", "doctor", "please", "today", "thanks", "urgent", "advice"]
COMMON_OVERRIDES = [
    "data={corpus: null, limit: {train: null, validation: null, test: null}}",
    "model={dropout: 0, scratch: {vocabulary: 340}}",
    "decoding={min_length: 0, max_length: 8}",
]
TWO_BEAMS = "candidates={count: 2, diversity_penalty: 0}"
SYSTEM_OVERRIDES = {
    "consum": [],
    "gold-p": [],
    "gold-s": [],
    "simmcs": ["finetuning={likelihood_weight: 0, length_penalty: 0, batch_size: 4}", f"finetuning.{TWO_BEAMS}"],
    "seqco": ["finetuning.momentum=0.9"],
    "qfcl": [],
    "summareranker": [f"reranker.{TWO_BEAMS}", "finetuning={candidate_folds: null, steps: 50}"],
}
GRAPH_OVERRIDES = {
    "s-bart": ["finetuning.steps=40"],
    "d-hgn": ["gru={dropout: 0, coverage_penalty: 0}", "finetuning={steps: 40, lr: 2e-2}"],
}
SIMILARITY_TERMS = {"seqco": "document_generated", "qfcl": "contrastive"}


def write_task(directory, topics=TOPICS, cues=TOPICS, is_predictable=True, separator=" "):
    """Return the override that reads the task, in which a source with `cues[i]` has a summary with `topics[i]`.

    Unless `is_predictable`, each training source occurs with every summary.
    """
    rows = [
        {"source": " ".join(fillers) + separator + " ".join([cue] * 6), "topic": topic}
        for fillers, (topic, cue) in zip(product(FILLERS, FILLERS), cycle(zip(topics, cues, strict=True)))
    ]
    for split, split_rows in {"train": rows[:32], "validation": rows[32:40], "test": rows[40:48]}.items():
        examples = [
            {"source": row["source"], "summary": f"what is {topic}"}
            for row in split_rows
            for topic in ([row["topic"]] if is_predictable or split != "train" else topics)
        ]
        write_jsonl(directory / f"{split}.jsonl", examples)
    return f"data.path={directory}"


def compute_accuracy(run):
    return sum(row["prediction"] == row["references"][0] for row in run.predictions) / len(run.predictions)


@pytest.fixture(scope="module")
def starting_run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("start")
    return sumlab.run(
        "gecsum/smoke",
        *COMMON_OVERRIDES,
        write_task(directory / "data", is_predictable=False),
        "contrastive=null",
        "likelihood={epochs: 12, batch_size: 32, label_smoothing: 0, validate_every: end}",
        f"output_dir={directory / 'run'}",
    )


@pytest.fixture
def train_system(starting_run, tmp_path):
    def train(system, *overrides, **task_options):
        return sumlab.run(
            f"baselines/{system}-smoke",
            *COMMON_OVERRIDES,
            write_task(tmp_path / "data", **task_options),
            f"model.name={starting_run.path}",
            "likelihood=null",
            "finetuning={max_examples: null, steps: 20, batch_size: 8, lr: 5e-3}",
            f"cache_dir={starting_run.load_config().cache}",
            f"output_dir={tmp_path / 'run'}",
            *overrides,
        )

    return train


@pytest.mark.parametrize("system", SYSTEM_OVERRIDES)
def test_a_system_learns_the_task(system, train_system):
    run = train_system(system, *SYSTEM_OVERRIDES[system])
    assert compute_accuracy(run.baseline) <= 0.75
    assert compute_accuracy(run) == 1
    if term := SIMILARITY_TERMS.get(system):
        values = [record[term] for record in read_jsonl(run.path / "log.jsonl") if term in record]
        assert values[-1] < 0.9 * values[0]


def test_the_focus_reward_alone_corrects_a_wrong_focus(starting_run, train_system):
    topic = min(TOPICS, key=lambda topic: sum(topic in row["prediction"] for row in starting_run.predictions))
    run = train_system(
        "question-rewards", "finetuning={policy_weight: 1, steps: 10, lr: 1e-3}", topics=[topic], cues=[topic]
    )
    assert compute_accuracy(run.baseline) <= 0.5
    assert compute_accuracy(run) == 1


def test_simcls_learns_a_task_whose_sources_and_summaries_share_no_word(train_system):
    # An untrained encoder already gives texts with equal tokens a higher similarity.
    run = train_system(
        "simcls", f"reranker.{TWO_BEAMS}", "finetuning={steps: 30, margin: 0.5}", cues=["doctor", "advice"]
    )
    assert compute_accuracy(run.baseline) <= 0.75
    assert compute_accuracy(run) == 1


def test_a_reranker_that_does_not_beat_its_generator_is_not_exported(train_system):
    run = train_system("summareranker", f"reranker.{TWO_BEAMS}", "finetuning={candidate_folds: null, steps: 1}")
    assert run.discarded_stages == ["finetuning"]
    assert run.validation_scores["finetuning"][0] == pytest.approx(100 * (1 + (2 / 3 + 1 / 2 + 2 / 3) / 3) / 2)
    assert type(sumlab.load(run.path)) is Summarizer
    assert run.predictions == run.baseline.predictions


def test_gsum_learns_a_task_whose_cue_is_only_in_the_guidance(train_system):
    # The source is truncated before the cue's sentence, which the oracle selects.
    overrides = ["model.max_source_tokens=8", "extractor={name: oracle, top: 1}"]
    assert compute_accuracy(train_system("gsum", *overrides, separator=" please" * 6 + "\n")) == 1


def test_mtl_da_learns_both_of_its_tasks(train_system):
    run = train_system("mtl-da", "finetuning={steps: 60, lr: 3e-3}")
    assert compute_accuracy(run) == 1
    # Three of four pairs are entailed, so a classifier that ignores its input has a loss of 2 * 3/4 * 1/4.
    assert [record for record in read_jsonl(run.path / "log.jsonl") if "entailment" in record][-1]["entailment"] < 0.2


@pytest.mark.parametrize("system", GRAPH_OVERRIDES)
def test_a_system_learns_a_task_whose_cue_is_only_in_a_graph_file(system, train_system, tmp_path, caplog):
    task_options = {"cues": ["", ""]}
    write_task(tmp_path / "data", **task_options)
    paths = [tmp_path / f"{split}.jsonl" for split in ("train", "validation", "test")]
    for path in paths:
        rows = read_jsonl(tmp_path / "data" / path.name)
        write_jsonl(path, [row | create_graph(row["summary"].split()[-1]) for row in rows])
    with pytest.raises(UserError, match="has the source of validation example 1,"):
        train_system(system, f"graphs={paths[0]}", f"output_dir={tmp_path / 'refused'}", **task_options)

    run = train_system(system, f"graphs={[*map(str, paths)]}", *GRAPH_OVERRIDES[system], **task_options)
    assert compute_accuracy(run) == 1
    model, sources = sumlab.load(run.path), [row["source"] for row in rows]
    assert model.summarize(sources, graphs=paths[2]) == [row["summary"] for row in rows]
    assert "gets built-in graphs" not in caplog.text
    assert model.summarize(sources) != [row["summary"] for row in rows]
    assert caplog.text.count("gets built-in graphs") == 1


def create_graph(topic):
    return {"discourse": [], "actions": [[f"{topic} " * 4] * 3], "concepts": [[0, topic]]}
