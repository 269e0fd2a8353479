import pytest
import torch
import transformers

import sumlab
from sumlab.config.decoding import DecodingConfig
from sumlab.config.loading import load_config
from sumlab.config.model import ModelConfig
from sumlab.models.summarizer import Summarizer
from sumlab_baselines.encoders import TextEncoder
from sumlab_baselines.presumm.abstractor import BertSumAbsBackbone, TwoRateObjective
from sumlab_baselines.presumm.config import Extraction, PreSummConfig
from sumlab_baselines.presumm.encoder import DocumentEncoder
from sumlab_baselines.presumm.extractor import BertSumExt, compute_extraction_loss
from tests.sumlab_baselines.cue_task import compute_accuracy, write_cue_task

SETTINGS = PreSummConfig(heads=2, feed_forward=8, decoder_layers=2)
TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "b", "c", "[", "]", "cls"]
DOCUMENT = "a b\nc\nb a"
DOCUMENT_IDS = [2, 5, 6, 3, 2, 7, 3, 2, 6, 5, 3]


@pytest.fixture
def encoder():
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    hf_config = transformers.BertConfig(
        vocab_size=len(TOKENS), max_position_embeddings=14, initializer_range=0.5, **sizes
    )
    tokenizer = transformers.BertTokenizer(vocab={token: index for index, token in enumerate(TOKENS)})
    bert = TextEncoder(transformers.BertModel(hf_config, add_pooling_layer=False), tokenizer, 14)
    return DocumentEncoder(bert, SETTINGS, ModelConfig())


@pytest.fixture
def abstractor(encoder):
    return Summarizer(encoder.preprocessor, BertSumAbsBackbone(encoder, SETTINGS), DecodingConfig()).double().eval()


def test_the_extraction_loss_equals_a_value_derived_by_hand():
    logits = torch.tensor([[0.8, 0.25, 0.9]]).logit()
    loss = compute_extraction_loss(logits, torch.tensor([[1, 0, 0]]), torch.tensor([[True, True, False]]))
    assert loss.item() == pytest.approx(0.5108, abs=1e-4)


@pytest.mark.parametrize("step", [1, 10_000, 20_000, 200_000])
def test_the_published_rates_equal_the_papers_formula(abstractor, sample, step):
    stage = load_config("baselines/presumm-extabs").likelihood
    schedules = TwoRateObjective(abstractor, sample, stage, None).get_rate_schedules(stage)
    for prefix, (factor, warmup) in {"encoder.": (0.002, 20_000), "": (0.2, 10_000)}.items():
        expected = factor * min(step**-0.5, step * warmup**-1.5)
        assert schedules[prefix](step, 200_000) == pytest.approx(expected, rel=1e-3)
    encoder_weights = {weight for name, weight in abstractor.get_named_weights().items() if name.startswith("encoder.")}
    assert encoder_weights == {*abstractor.backbone.encoder.parameters()}


@pytest.mark.parametrize(
    ("text", "expected_ids", "is_truncated"),
    [
        (DOCUMENT, DOCUMENT_IDS, False),
        (f"{DOCUMENT}\nc c\na", [*DOCUMENT_IDS, 2, 7, 3], True),
        ("[CLS]", [2, 8, 10, 9, 3], False),
        ("", [2, 3], False),
    ],
)
def test_each_sentence_is_framed_within_the_limit(encoder, text, expected_ids, is_truncated):
    [source] = encoder.preprocessor.tokenize_sources([text])
    assert (source.token_ids, source.is_truncated) == (expected_ids, is_truncated)


def test_log_probabilities_equal_transformers_with_alternating_segments(abstractor):
    backbone, labels = abstractor.backbone, torch.tensor([[2, 7, 5, 3]])
    segment_ids = torch.tensor([[0] * 4 + [1] * 3 + [0] * 4])
    states = backbone.encoder.bert.hf_model(torch.tensor([DOCUMENT_IDS]), token_type_ids=segment_ids)
    logits = backbone.hf_model(encoder_outputs=states, decoder_input_ids=labels.roll(1)).logits
    sources = abstractor.preprocessor.tokenize_sources([DOCUMENT, "a b c a b c a b c a b c"])
    actual = abstractor.score_labels(sources, [labels.tolist()] * 2).log_probs[0]
    torch.testing.assert_close(actual, logits.log_softmax(2).gather(2, labels[..., None])[..., 0])


def test_the_decoder_starts_from_a_copy_of_the_encoders_embeddings(abstractor):
    hf_model, bert = abstractor.backbone.hf_model, abstractor.backbone.encoder.bert.hf_model
    assert hf_model.lm_head.weight is hf_model.model.decoder.embed_tokens.weight
    assert hf_model.lm_head.weight is not bert.get_input_embeddings().weight
    assert torch.equal(hf_model.lm_head.weight, bert.get_input_embeddings().weight)
    assert hf_model.model.decoder.embed_positions.weight[1, 0].item() == pytest.approx(0.84147, abs=1e-5)  # sin(1)


def test_sentence_scores_do_not_depend_on_padding_and_truncated_sentences_rank_last(encoder):
    extractor = BertSumExt(Extraction(top=1), encoder, SETTINGS).eval()
    logits, mask = extractor.score_sentences([DOCUMENT_IDS[:7], DOCUMENT_IDS])
    torch.testing.assert_close(logits[0, mask[0]], extractor.score_sentences([DOCUMENT_IDS[:7]])[0][0])
    [ranking] = extractor.rank([f"{DOCUMENT}\nc\na\nb"])
    assert (sorted(ranking.order[:4]), ranking.order[4:]) == ([0, 1, 2, 3], [4, 5])


def test_the_extractor_and_then_the_abstractor_learn_the_task(tmp_path):
    run = sumlab.run(
        "baselines/presumm-abs-smoke",
        *write_cue_task(tmp_path, sentence_count=2),
        "model={dropout: 0, scratch: {vocabulary: 380}}",
        "extractor.top=1",
        "extraction={epochs: 4, validate_every: end}",
        "likelihood={epochs: 25, batch_size: 16, lr: 5e-3, encoder_lr: 5e-3, schedule: constant}",
        "likelihood={label_smoothing: 0, validate_every: end}",
    )
    assert compute_accuracy(run.baseline) == 1
    assert compute_accuracy(run) == 1
