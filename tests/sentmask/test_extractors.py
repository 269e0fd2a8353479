import math
import random
import tracemalloc

import pytest
import torch

from sentmask.config import Extraction
from sentmask.extractors.episodes import RougeReward, find_episodes
from sentmask.extractors.lead import Lead
from sentmask.extractors.oracle import Oracle
from sentmask.extractors.textrank import TextRank, compute_textrank_scores
from sentmask.recurrent import BidirectionalRNN
from sumlab.base.errors import UserError
from sumlab.base.files import read_jsonl
from sumlab.data.examples import Example, Split


@pytest.mark.parametrize(
    ("options", "sentence_count", "expected"),
    [({"top": 3}, 2, 2), ({"share": 0.5}, 5, 3), ({"share": 0.1}, 2, 1), ({"share": 0.14}, 50, 7), ({"top": 1}, 0, 0)],
)
def test_selected_sentence_count(options, sentence_count, expected):
    assert Extraction(**options).count_selected(sentence_count, stop_count=0) == expected


def test_an_extract_is_in_document_order():
    texts = ["Dogs bark. Cats chase dogs daily.", "", "Rain. Birds sing loudly. Birds sing and cats nap. Cats nap."]
    extractor = TextRank(Extraction(name="textrank", top=3))
    assert extractor.summarize(texts)[:2] == ["Dogs bark.\nCats chase dogs daily.", ""]
    assert extractor.summarize(texts[2:], top=1) == ["Birds sing and cats nap."]


@pytest.mark.parametrize("seed", range(5))
def test_textrank_equals_the_papers_iteration(seed):
    generator = random.Random(seed)
    words = [generator.choices("abcdefghijklmnop", k=generator.randint(2, 6)) for _ in range(7)]
    weights = [[len({*a} & {*b}) / math.log(len(a) * len(b)) * (a is not b) for b in words] for a in words]
    scores = [1] * 7
    for _ in range(200):
        scores = [
            0.15 + 0.85 * sum(row[i] / sum(row) * score for row, score in zip(weights, scores, strict=True) if row[i])
            for i in range(7)
        ]
    assert compute_textrank_scores([" ".join(sentence) for sentence in words]).tolist() == pytest.approx(scores)


@pytest.mark.parametrize("seed", range(20))
def test_iterative_textrank_equals_direct_solve_including_ties(seed, monkeypatch):
    generator = random.Random(seed)
    vocabulary = [f"w{index}" for index in range(generator.choice([3, 40, 400]))]
    lengths = generator.choices([0, 1, 1, 1, 2, 2, *range(3, generator.choice([3, 60]))], k=generator.randint(1, 60))
    sentences = [" ".join(generator.choices(vocabulary, k=length)) for length in lengths]
    sentences += [*generator.choices(sentences, k=5), "isolated", "pair", "pair", "x y", "x", "y"]
    extractor = TextRank(Extraction(name="textrank"))
    expected_scores, expected_order = compute_textrank_scores(sentences), extractor.order_sentences([sentences], [None])
    monkeypatch.setattr("sentmask.extractors.textrank.MAX_DENSE_ELEMENTS", 0)
    assert compute_textrank_scores(sentences) == pytest.approx(expected_scores, abs=1e-11)
    assert extractor.order_sentences([sentences], [None]) == expected_order


def test_textrank_on_a_long_document_allocates_no_sentence_by_sentence_matrix():
    sentences = [f"the w{index} w{index + 1}" for index in range(9000)]
    tracemalloc.start()
    scores = compute_textrank_scores(sentences)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert scores.sum() == pytest.approx(9000)
    assert peak_bytes < 9000**2 / 4


def test_textrank_without_shared_words_keeps_document_order():
    sentences = [f"w{index}" for index in range(1000)]
    assert TextRank(Extraction(name="textrank")).order_sentences([sentences], [None]) == [(list(range(1000)), 1000)]


def test_reward_equals_derived_value():
    # Against "a b c d", the path "a b" + "c x" has 3 of 4 words, and 2 of 3 bigrams (one crosses the boundary).
    assert RougeReward(["a b", "c x"], "a b c d").compute_gains([0, 1])[0] == pytest.approx((3 / 4 + 2 / 3) / 2)
    assert find_episodes(RougeReward(["x", "?"], "a b")) == [([], 0)]
    assert find_episodes(RougeReward(["x"], "?")) == [([], 0)]


def test_episodes_on_pubmed_equal_the_authors(real_data):
    rows = read_jsonl(real_data / "pubmed/test.jsonl")[:4]
    rouge_rewards = [RougeReward(row["text"], " ".join(row["summary"])) for row in rows]
    assert find_episodes(rouge_rewards[0], branching=1) == [([50, 13, 41, 24, 31, 0, 3, 48], pytest.approx(0.45636358))]
    assert [len(find_episodes(rouge_reward)) for rouge_reward in rouge_rewards] == [9, 6, 12, 2]


def test_oracle_ranks_every_sentence_and_requires_a_reference(tmp_path):
    oracle = Oracle(Extraction(name="oracle", share=None))
    split = Split.from_examples([Example("1", "It rains. Fix the tap. The end is near.", ("Fix the tap",))])
    [ranking] = oracle.rank_split(split, tmp_path)
    assert (ranking.order[0], sorted(ranking.order)) == (1, [0, 1, 2])
    assert oracle.predict(split, tmp_path)[0]["prediction"] == "Fix the tap."
    with pytest.raises(UserError, match="reads the reference"):
        oracle.summarize(["It rains."])


def test_a_sweep_over_k_ranks_once(sample, tmp_path, monkeypatch):
    top1_rows = TextRank(Extraction(name="textrank", top=1)).predict(sample, tmp_path)
    monkeypatch.setattr(TextRank, "order_sentences", None)
    top2_rows = TextRank(Extraction(name="textrank", top=2)).predict(sample, tmp_path)
    assert all({*a["selected"]} < {*b["selected"]} for a, b in zip(top1_rows, top2_rows, strict=True))


def test_sentence_limit_is_inclusive():
    lead = Lead(Extraction(name="lead", top=1))
    assert lead.summarize(["a\n" * 10_000]) == ["a"]
    with pytest.raises(UserError, match="document 2 exceeds the extractors' limit of 10,000 sentences"):
        lead.summarize(["a", "a\n" * 10_001])


def test_sentences_after_the_prechecked_prefix_are_ranked(monkeypatch):
    monkeypatch.setattr("sentmask.extractors.base.PRECHECK_CHARACTERS", 5)
    assert Lead(Extraction(name="lead", share=1)).summarize(["It rains. We left."]) == ["It rains.\nWe left."]


def test_character_limit_is_checked_before_splitting(monkeypatch):
    monkeypatch.setattr("sentmask.extractors.base.iterate_sentence_spans", None)
    with pytest.raises(UserError, match="document 1 has 5,000,001 characters"):
        Lead(Extraction(name="lead")).summarize(["a. " * 1_666_667])


def test_extractors_with_equal_settings_have_different_fingerprints():
    extractors = [Lead(Extraction()), TextRank(Extraction()), TextRank(Extraction(), "latin")]
    assert len({extractor.compute_fingerprint() for extractor in extractors}) == 3


@pytest.mark.parametrize("rnn_class", [torch.nn.GRU, torch.nn.LSTM])
def test_bidirectional_rnn_equals_torch_on_unpadded_input(rnn_class):
    torch.manual_seed(0)
    encoder, reference = (
        BidirectionalRNN(rnn_class, 3, 4, layer_count=2),
        rnn_class(3, 4, 2, batch_first=True, bidirectional=True),
    )
    for name, weight in reference.named_parameters():
        direction_layers = encoder.backward_layers if name.endswith("reverse") else encoder.forward_layers
        prefix, _, layer = name.removesuffix("_reverse").rpartition("_l")
        weight.data = getattr(direction_layers[int(layer)], f"{prefix}_l0").data
    inputs = torch.randn(2, 6, 3)
    outputs = encoder(inputs, torch.arange(6) < torch.tensor([[6], [4]]))
    torch.testing.assert_close(outputs[1:, :4], reference(inputs[1:, :4])[0])
