import json
from statistics import fmean

import pytest
from rouge_score.rouge_scorer import RougeScorer

from sumlab.base.errors import UserError
from sumlab.metrics import evaluate
from sumlab.metrics.rouge import MAX_WORDS, ROUGE_TYPES, rouge

PERFECT_SCORES = dict.fromkeys(ROUGE_TYPES, 100)
ZERO_SCORES = dict.fromkeys(ROUGE_TYPES, 0)


def read_rows(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def test_known_values():
    # Of 6 and 5 words, 5 are shared, with 3 bigrams and the subsequence "the cat sat on".
    scores = rouge("The cats sat on a mat", ["mat: the cat sat on"])
    assert scores["rouge1"] == pytest.approx(200 * 5 / 11)
    assert scores["rouge2"] == pytest.approx(200 * 3 / 9)
    assert scores["rougeL"] == scores["rougeLsum"] == pytest.approx(200 * 4 / 11)


@pytest.mark.parametrize("prediction", ["The cat sat. A dog ran.", "the cat sat<n>a dog ran", "the cat sat\na dog ran"])
def test_only_the_summary_level_score_ignores_sentence_order(prediction):
    scores = rouge(prediction, ["A dog ran. The cat sat."])
    assert scores == {"rouge1": 100, "rouge2": 80, "rougeL": 50, "rougeLsum": 100}


def test_lines_are_not_split_further():
    assert rouge("a b. C d\ne", ["c d. A b\ne"])["rougeLsum"] == 60


def test_each_type_is_maximized_over_references():
    scores = rouge("a b c d", ["d c b a", "a b x y"])
    assert scores == pytest.approx({"rouge1": 100, "rouge2": 100 / 3, "rougeL": 50, "rougeLsum": 50})


@pytest.mark.parametrize("text", ["Кошка сидела на ковре.", "猫坐在垫子上。", "बिल्ली चटाई पर बैठी", "Où est le café ?"])
def test_any_script_scores_100_against_itself(text):
    assert rouge(text, [text]) == PERFECT_SCORES


def test_partial_overlap_in_non_latin_scripts():
    assert rouge("Кошка спит дома, 2020", ["кошка ест рыбу 2020"])["rouge1"] == 50
    assert rouge("猫坐下了", ["狗坐下了"])["rouge1"] == 75


@pytest.mark.parametrize("wordless", ["", " \n", "😀👍", "...", "\ufffd\x00\ud800"])
def test_a_text_without_words_scores_0(wordless):
    assert rouge(wordless, ["a cat"]) == rouge("a cat", [wordless]) == rouge(wordless, [wordless]) == ZERO_SCORES


@pytest.mark.parametrize("references", ["a cat", []])
def test_references_must_be_a_list(references):
    with pytest.raises(UserError, match="list of one or more"):
        rouge("a cat", references)


def test_counting_equals_rouge_score(create_text):
    library_scorer = RougeScorer(ROUGE_TYPES)
    for trial in range(1000):
        max_words = 90 if trial % 50 == 0 else 12
        prediction, reference = create_text(1 + trial % 3, max_words), create_text(1 + trial % 4, max_words)
        expected = {name: 100 * score.fmeasure for name, score in library_scorer.score(reference, prediction).items()}
        assert rouge(prediction, [reference]) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["perl_cnndm_1000.jsonl", "perl_xsum_2000.jsonl"])
def test_every_example_equals_perl(rouge_directory, name):
    for row in read_rows(rouge_directory / name):
        scores = rouge(row["hypothesis"], [row["reference"]])
        actual = [scores[name] / 100 for name in ("rouge1", "rouge2", "rougeLsum")]
        assert actual == pytest.approx([row[name]["f"] for name in ("rouge1", "rouge2", "rougeL")], abs=2e-5)


def test_sentence_splitter_reproduces_the_perl_mean(rouge_directory):
    rows = read_rows(rouge_directory / "perl_cnndm_1000.jsonl")
    scores = [rouge(row["hypothesis"].replace("\n", " "), [row["reference"].replace("\n", " ")]) for row in rows]
    expected = 100 * fmean(row["rougeL"]["f"] for row in rows)
    assert fmean(score["rougeLsum"] for score in scores) == pytest.approx(expected, abs=0.02)


def test_raw_text_gives_brios_published_scores(rouge_directory):
    predictions, references = (
        (rouge_directory / f"brio_xsum.{side}.txt").read_text(encoding="utf-8").removesuffix("\n").split("\n")
        for side in ("predictions", "references")
    )
    scores = evaluate(predictions, [[reference] for reference in references]).metrics
    assert [scores["rouge1"], scores["rouge2"], scores["rougeLsum"]] == pytest.approx([49.07, 25.59, 40.40], abs=0.03)


def test_rouge_score_metric_uses_the_package_stemmer():
    texts = ["The children sat. A dog ran."], [["A dog ran. The child sat."]]
    result = evaluate(*texts, metrics=["rouge-score"])
    assert result.metrics["rouge1"] == result.metrics["rougeLsum"] == pytest.approx(500 / 6)
    assert "rouge-score" in result.signature
    assert evaluate(*texts).metrics["rouge1"] == 100


def test_rouge_score_metric_rejects_non_ascii_references():
    with pytest.raises(UserError, match="drops non-ASCII letters"):
        evaluate(["Кошка спит"], [["Кошка спит"]], metrics=["rouge-score"])


@pytest.mark.parametrize(
    "template",
    [
        "{}<q>{}",
        "{} <n>{}",
        "<t> {} </t> <t> {} </t>",
        "<S> {} </S><S> {} </S>",
        "{} [X_SEP] {}",
        "{} [x_sep] {}",
        "{} <S_SEP> {}",
        "{} ##SENT## {}",
        "[unused0] {} [unused2] {} [unused1]",
    ],
)
def test_sentence_markers_are_line_breaks(template):
    prediction = template.format("the cat sat", "a dog ran")
    assert rouge(prediction, ["a dog ran\nthe cat sat"]) == {
        "rouge1": 100,
        "rouge2": 80,
        "rougeL": 50,
        "rougeLsum": 100,
    }
    assert evaluate([prediction], [["x"]], metrics=["length"]).metrics["length"] == 6


@pytest.mark.parametrize(
    ("prediction", "reference", "expected"),
    [
        ("má tôi", "mẹ tới", 0),
        ("Müller scored", "Möller scored", 50),
        # One accented word in twelve: the pair is not English, so "wählt" does not match "zählt" in "hlt".
        (
            "Der Rat wählt heute in Bonn ein Team aus drei Damen neu",
            "Er zählt nie bis zehn wenn es um Geld geht am Tag",
            0,
        ),
        ("दिल्ली राजधानी है", "दिल्ली शहर है", 200 / 3),
    ],
)
def test_non_english_words_stay_whole(prediction, reference, expected):
    assert rouge(prediction, [reference])["rouge1"] == pytest.approx(expected)


def test_english_pair_splits_a_stray_accented_word_as_perl_does():
    # Perl reads "m" and "ller", so the texts have 13 and 12 tokens, of which 11 are shared.
    text = "{} has left the club and the city after ten good years"
    assert rouge(text.format("Müller"), [text.format("Smith")])["rouge1"] == pytest.approx(200 * 11 / 25)


def test_both_texts_of_a_pair_use_one_tokenization():
    prediction = "Müller has left the club and the city after ten good years"
    assert rouge(prediction, ["Müller"])["rouge1"] == pytest.approx(200 * 1 / 13)


def test_many_short_sentences_at_the_word_limit():
    lines = [f"w{index}" for index in range(MAX_WORDS)]
    scores = rouge("\n".join(lines), ["\n".join(reversed(lines))])
    assert scores == pytest.approx({"rouge1": 100, "rouge2": 0, "rougeL": 100 / MAX_WORDS, "rougeLsum": 100})


@pytest.mark.parametrize(
    ("metric", "word_count", "message"),
    [
        ("rouge", 20_001, "limit for ROUGE is 20,000"),
        ("rouge-score", 5_001, "is 5,000"),
        ("bleu", 100_001, "is 200,000"),
    ],
)
def test_summary_above_the_limit_raises(metric, word_count, message):
    with pytest.raises(UserError, match=message):
        evaluate(["a"], [["a " * word_count]], metrics=[metric])
