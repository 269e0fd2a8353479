import math

import pytest

from sumlab.metrics.interface import Column
from sumlab.metrics.registry import ResolvedColumn, find_column
from sumlab.report.scores import SystemScores, get_column_specs

# Against "a b c d", these have a ROUGE-1 of 100, 50 and 0.
FULL_MATCH, HALF_MATCH, NO_MATCH = "a b c d", "a b x y", "w x y z"
ROUGE1 = find_column("rouge1")


def test_seeds_give_a_mean_and_a_sample_deviation(create_run):
    cell = SystemScores([create_run("one", [FULL_MATCH]), create_run("two", [HALF_MATCH])]).compute_cell(ROUGE1)
    assert (cell.value, cell.std) == pytest.approx((75, 25 * math.sqrt(2)))


def test_mean_rouge(create_run):
    cell = SystemScores([create_run("run", [HALF_MATCH])]).compute_cell(find_column("rouge_mean"))
    assert cell.value == pytest.approx((100 + 100 / 3) / 3)


def test_only_a_significant_gain_is_marked(create_run):
    predictions = {"better": [FULL_MATCH] * 12, "worse": [HALF_MATCH] * 12, "mixed": [FULL_MATCH] * 7 + [NO_MATCH] * 5}
    better, worse, mixed = (SystemScores([create_run(*item)]) for item in predictions.items())
    assert better.compute_cell(ROUGE1, worse).is_significant
    assert not worse.compute_cell(ROUGE1, better).is_significant
    assert not mixed.compute_cell(ROUGE1, worse).is_significant
    assert worse.compute_cell(ROUGE1._replace(column=Column("Errors", higher_is_better=False)), better).is_significant
    assert better.compute_cell(find_column("bleu"), worse).p_value is None
    assert better.compute_relative_gain(ROUGE1, worse).value == pytest.approx(100)
    assert better.compute_cell(find_column("bertscore"), worse).value is None


def test_a_gain_within_the_spread_over_seeds_is_not_significant(create_run):
    baseline = SystemScores([create_run("baseline-run", [HALF_MATCH] * 12)] * 3)
    full, none = create_run("full", [FULL_MATCH] * 12), create_run("none", [NO_MATCH] * 12)
    # Every example gains 16.7 on average, but the seeds gain 50, 50 and -50: t = 0.5 with 2 degrees of freedom.
    cell = SystemScores([full, full, none]).compute_cell(ROUGE1, baseline)
    assert (cell.difference, cell.p_value) == pytest.approx((50 / 3, 2 / 3), abs=0.05)
    assert SystemScores([full] * 3).compute_cell(ROUGE1, baseline).is_significant


def test_correlation(create_run):
    scores = SystemScores([create_run("run", [FULL_MATCH, HALF_MATCH, NO_MATCH])])
    # ROUGE-1 is 100, 50, 0 and ROUGE-2 is 100, 100/3, 0.
    assert scores.compute_correlation(ROUGE1, find_column("rouge2")).value == pytest.approx(3 / math.sqrt(2 * 14 / 3))
    assert scores.compute_correlation(ROUGE1, find_column("length")).value is None


def test_columns_with_equal_headings_get_their_full_names():
    columns = [ROUGE1, *(ResolvedColumn(name, name, Column("score")) for name in ("a:score", "b:score"))]
    assert [column.heading for column in get_column_specs(columns)] == ["R-1", "a:score", "b:score"]
