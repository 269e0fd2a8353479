import math

import pytest

from sumlab.metrics import evaluate
from sumlab.metrics.predictions import evaluate_files


def score_summary(metric_name, summary, source):
    examples = evaluate([summary], [[]], sources=[source], metrics=[metric_name]).examples
    return {name: value for name, [value] in examples.items()}


def find_fragment_lengths(summary, source):
    """The greedy algorithm of Grusky et al. 2018, with no index."""
    lengths, index = [], 0
    while index < len(summary):
        longest = start = 0
        while start < len(source):
            length = 0
            for first, second in zip(summary[index:], source[start:], strict=False):
                if first != second:
                    break
                length += 1
            longest, start = max(longest, length), start + (length or 1)
        lengths.append(longest)
        index += longest or 1
    return lengths


def test_coverage_and_density_of_known_fragments():
    # Fragments of 3 and 4 words in a summary of 10.
    scores = score_summary("extractiveness", "A b c x d e f g, y z.", "d e f g h a b c")
    assert scores == {"coverage": 70, "density": 2.5}
    assert score_summary("extractiveness", "", "a") == {"coverage": 0, "density": 0}


def test_density_equals_the_unindexed_algorithm(create_text):
    summaries, sources = ([create_text(lines).replace("c", "a") for _ in range(300)] for lines in (2, 6))
    expected = [
        sum(length**2 for length in find_fragment_lengths(summary.split(), source.split())) / len(summary.split())
        for summary, source in zip(summaries, sources, strict=True)
    ]
    assert evaluate(summaries, [[]] * 300, sources=sources, metrics=["extractiveness"]).examples["density"] == expected


def test_repeated_ngrams():
    # 2 of 5 bigrams and 1 of 4 trigrams repeat.
    assert score_summary("repetition", "A b c. A b c.", "") == {"repeated2": 40, "repeated3": 25, "repeated4": 0}
    assert set(score_summary("repetition", "", "").values()) == {0}


@pytest.mark.parametrize(
    ("summary", "source", "expected"),
    [
        ("1,200 came at 07:30 and paid £2.50", "1200 came at 7:30 and paid 2.5 pounds", 0),
        ("25 of the three crews, and 1 cook", "Twenty-five of the 3 crews, and one cook", 0),
        ("12 died in 2019", "120 died in 2019", 50),
        ("one of 1.5 tonnes", "15 tonnes, or 1 in 5", 100),
        ("४२ लोग", "42 people", 0),
        ("no figures", "42 people", math.nan),
    ],
)
def test_unsupported_numbers(summary, source, expected):
    assert score_summary("unsupported", summary, source)["unsupported_numbers"] == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("summary", "source", "expected"),
    [
        ("The coach of Leeds met Ann.", "Anna trains leeds.", 50),
        ("Smith scored. Jones's dog ran to Müller.", "A goal by Jones and Mu\u0308ller.", 50),
        ("NASA is in the U.S. now.", "The US has an agency.", 50),
        ("Scientists say so. However, I do not. Rain fell.", "It will rain.", math.nan),
    ],
)
def test_unsupported_names(summary, source, expected):
    assert score_summary("unsupported", summary, source)["unsupported_names"] == pytest.approx(expected, nan_ok=True)


def test_main_column_pools_numbers_and_names():
    assert score_summary("unsupported", "It cost Ann 3 or 4 or 5.", "Ann paid 3 or 4.")["unsupported"] == 25
    assert score_summary("unsupported", "it rained", "sun")["unsupported"] == 0


def test_source_metrics_need_no_references(tmp_path):
    path = tmp_path / "summaries.csv"
    path.write_text("source,prediction\na b c,a x\n")
    assert evaluate_files(path, metrics=["extractiveness", "length"]).metrics["coverage"] == 50
