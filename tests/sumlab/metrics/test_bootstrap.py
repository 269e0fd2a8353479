import math
import tracemalloc

import numpy as np
import pytest

from sumlab.base.errors import UserError
from sumlab.metrics.bootstrap import Bootstrap, apply_holm_correction, compare_systems, mean_statistics, paired_p_value


def create_standardized_values(count):
    values = np.random.default_rng(0).normal(size=count)
    return (values - values.mean()) / values.std()


def test_the_interval_equals_the_normal_one():
    [interval] = Bootstrap(mean_statistics([40 + 20 * create_standardized_values(400)]), seed=0).intervals()
    assert interval == pytest.approx((40 - 1.96, 40 + 1.96), abs=0.2)


@pytest.mark.parametrize("z", [0.5, 1.96, -1.96, 4])
def test_the_p_value_equals_the_paired_z_test(z):
    baseline = np.random.default_rng(1).uniform(0, 100, size=400)
    values = baseline + create_standardized_values(400) + z / 20
    assert paired_p_value(values, baseline) == pytest.approx(math.erfc(abs(z) / 2**0.5), rel=0.3, abs=0.002)


def test_identical_values_have_p_value_1():
    assert paired_p_value([1.0, 5.0, 2.0] * 10, [1.0, 5.0, 2.0] * 10) == 1


def test_sign_test_bounds_the_p_value_of_small_samples():
    assert paired_p_value([9.0], [1.0]) == 1
    assert paired_p_value([9.0] * 3, [1.0] * 3) == 0.25


def test_nan_values_are_excluded_from_the_mean():
    assert Bootstrap(mean_statistics([[1, math.nan, 3], [math.nan] * 3]), seed=0).scores.tolist() == [2, 0]


def test_unequal_lengths_raise():
    with pytest.raises(UserError, match="2 and 1"):
        paired_p_value([1.0, 2.0], [1.0])


def test_peak_memory_is_bounded():
    statistics = mean_statistics([create_standardized_values(20_000)])
    tracemalloc.start()
    Bootstrap(statistics, seed=0)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 20e6


def test_one_seed_each_equals_the_paired_test():
    baseline = np.random.default_rng(1).uniform(0, 100, size=50)
    values = baseline + create_standardized_values(50) + 0.2
    comparison = compare_systems([values], [baseline])
    assert comparison.p_value == paired_p_value(values, baseline)
    assert comparison.difference == pytest.approx(0.2)


def test_seed_variance_gives_the_t_interval():
    # Both groups have standard deviation 1, so the standard error is sqrt(2 / 3); t(0.975, df=4) is 2.776.
    values, baseline = (np.repeat(np.array(scores)[:, None], 100, axis=1) for scores in ([1, 2, 3], [0, 1, 2]))
    comparison = compare_systems(values, baseline)
    half_width = 2.776 * math.sqrt(2 / 3)
    assert comparison.interval == pytest.approx((1 - half_width, 1 + half_width), abs=0.3)
    assert comparison.p_value == pytest.approx(0.288, abs=0.04)
    assert compare_systems(values, baseline, paired_seeds=True).p_value < 0.002


@pytest.mark.parametrize("paired_seeds", [False, True])
def test_false_positive_rate_with_three_seeds(paired_seeds):
    generator = np.random.default_rng(0)
    trials = generator.normal(size=(150, 2, 3, 1)) + generator.normal(scale=0.5, size=(150, 2, 3, 20))
    p_values = [compare_systems(*trial, paired_seeds=paired_seeds).p_value for trial in trials]
    examples_only = [paired_p_value(*trial.mean(axis=1)) for trial in trials[:30]]
    assert np.mean(np.less(p_values, 0.05)) < 0.09
    assert np.mean(np.less(examples_only, 0.05)) > 0.5


def test_mismatched_seed_matrices_raise():
    with pytest.raises(UserError, match=r"lengths \[1, 2\]"):
        compare_systems([[1, 2]], [[1]])
    with pytest.raises(UserError, match="got 2 and 1"):
        compare_systems([[1], [2]], [[1]], paired_seeds=True)


def test_holm_correction():
    # Sorted: 0.005 * 4, 0.01 * 3, 0.03 * 2, and 0.04 * 1 raised to the preceding 0.06.
    assert apply_holm_correction([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert apply_holm_correction([0.9, 0.8]) == [1, 1]
    assert apply_holm_correction([]) == []
