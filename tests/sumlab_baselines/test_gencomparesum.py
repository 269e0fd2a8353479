import pytest
import torch

import sumlab
from sumlab.base.errors import UserError
from sumlab.metrics.bertscore import BertScore
from sumlab_baselines.extraction import order_with_blocking
from sumlab_baselines.gencomparesum.method import compute_sentence_scores, weight_fragments
from tests.sumlab_baselines.cue_task import compute_accuracy, write_cue_task


def test_sentence_scores_equal_values_derived_by_hand():
    scores = compute_sentence_scores(torch.tensor([3.0, 1]), torch.tensor([[0.9, 0.5], [0.1, 0.8]]))
    assert scores.tolist() == pytest.approx([1.40, 1.15])


def test_a_fragment_is_merged_into_a_more_frequent_one_before_the_largest_weights_are_kept():
    fragments = ["x A b c d", *["a b c d e"] * 2, *["p q"] * 2, "r", "", "", "", ""]
    assert weight_fragments(fragments, ngram_size=4, fragment_count=2) == {"a b c d e": 3, "p q": 2}
    assert weight_fragments(fragments, ngram_size=0, fragment_count=9)["x A b c d"] == 1


def test_blocked_sentences_follow_accepted_ones_and_block_nothing():
    sentences = ["b c d e", "A b c d", "c d e f", "x y z", "unscored"]
    assert order_with_blocking(sentences, [3, 4, 2, 1], ngram_size=3) == ([1, 2, 3, 0, 4], 3)
    assert order_with_blocking(sentences, [3, 4, 2, 1], ngram_size=0) == ([1, 0, 2, 3, 4], 4)


@pytest.fixture(scope="module")
def trained_run(tmp_path_factory):
    """The generator has learned to write the summary."""
    directory = tmp_path_factory.mktemp("gencomparesum")
    overrides = [*write_cue_task(directory), "model={dropout: 0, scratch: {vocabulary: 380}}"]
    generator = sumlab.run(
        "sentmask/smoke",
        *overrides,
        "extractor=null",
        "likelihood={epochs: 6, batch_size: 16, validate_every: end}",
        f"output_dir={directory / 'generator'}",
    )
    return sumlab.run(
        "baselines/gencomparesum-smoke", *overrides, f"gencomparesum.generator={{name: {generator.path}, prefix: ''}}"
    )


def test_fragments_select_the_sentence_that_they_resemble(trained_run):
    assert compute_accuracy(trained_run) == 1


def test_similarities_equal_the_bertscore_metric(trained_run):
    fragments, sentences = ["Treating gout.", "Hello"], ["Hello there doctor.", "Treating asthma today.", "gout"]
    metric = BertScore(str(trained_run.path / "model/encoder"), layer=1)
    expected = [metric([fragment] * 3, sentences) for fragment in fragments]
    spaced = ([f" {text}" for text in texts] for texts in (fragments, sentences))  # the metric adds this space
    actual = sumlab.load(trained_run.path).compute_similarities(*spaced)
    torch.testing.assert_close(100 * actual, torch.tensor(expected))


def test_fragments_do_not_depend_on_other_documents(trained_run):
    model = sumlab.load(trained_run.path)
    model.config = model.config.model_copy(update={"temperature": 5, "section_sentences": 2})
    document = ["Hello there doctor.", "Treating gout.", "See you later."]
    [expected] = model.generate_fragments([document])
    assert len(expected) == len(set(expected)) == 6
    assert model.generate_fragments([document[:2], document, document])[1:] == [expected, expected]


def test_a_missing_encoder_layer_is_refused(tmp_path):
    with pytest.raises(UserError, match="encoder_layer is 9; the encoder has 1"):
        sumlab.run("baselines/gencomparesum-smoke", "gencomparesum.encoder_layer=9", f"output_dir={tmp_path}")
