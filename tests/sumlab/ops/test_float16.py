from unittest import mock

import pytest
import torch

from sumlab.ops import linear
from sumlab.ops.float16 import CHECKED_ROW_COUNT, FLOAT16_WEIGHTS, USES_BEFORE_PACKING, fits_float16
from tests import tiny
from tests.backbones import create_label_groups, create_sources, create_token_model

pytestmark = pytest.mark.skipif(not FLOAT16_WEIGHTS.is_supported(torch.device("cpu")), reason="needs FBGEMM")


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1 + 2**-10, -65504], True),
        ([1, 2**-30], True),  # underflows to 0, with an error below 2**-24
        ([2**-10, 2**-30], False),
        ([1 + 2**-11, 0], False),
        ([1, 65536], False),
        ([1, torch.nan], False),
    ],
)
def test_fits_float16(values, expected):
    assert fits_float16(torch.tensor([values])) == expected


@pytest.mark.parametrize("is_decoding", [True, False])
def test_a_weight_is_packed_once_and_only_after_repeated_use(is_decoding):
    cache, weight, call_counts = linear.PackedWeightCache(), torch.tensor([[1.0, 2.0], [0.5, -1.0]]), []
    with mock.patch.object(linear, "pack_float16_weight", wraps=linear.pack_float16_weight) as pack:
        for _ in range(USES_BEFORE_PACKING + 2):
            function = cache.prepack_linear(weight, torch.ones(2), is_decoding=is_decoding)
            assert function(torch.tensor([[2.0, 3.0]])).tolist() == [[9, -1]]
            call_counts.append(pack.call_count)
    assert call_counts == [0] * USES_BEFORE_PACKING + [1, 1]


@mock.patch.object(linear, "USES_BEFORE_PACKING", 0)
def test_a_weight_whose_last_row_does_not_fit_is_not_rounded():
    weight = torch.ones(2 * CHECKED_ROW_COUNT, 1)
    weight[-1] += 2**-20
    outputs = linear.PackedWeightCache().prepack_linear(weight, None)(torch.ones(1, 1))
    assert torch.equal(outputs, weight.T)


@pytest.mark.parametrize("kind", ["bart", "t5", "llama"])
@mock.patch.object(linear, "USES_BEFORE_PACKING", 0)
def test_scores_without_gradients_equal_those_with_gradients_before_and_after_an_update(kind):
    model = create_token_model(tiny.create_hf_model(kind).half().float())
    for fits in (True, False):
        with (
            torch.no_grad(),
            mock.patch.object(linear, "pack_float16_weight", wraps=linear.pack_float16_weight) as pack,
        ):
            actual = model.score_labels(create_sources(), create_label_groups()).log_probs
        assert pack.called == fits
        expected = model.score_labels(create_sources(), create_label_groups()).log_probs
        torch.testing.assert_close(actual, expected, atol=1e-4, rtol=0)
        for weight in model.parameters():
            weight.data *= 1.001
