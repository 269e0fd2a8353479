"""SentMask with each kind of abstractor."""

import copy

import pytest
import torch
import transformers

from sentmask.config import Extraction, GruConfig, MaskConfig, WordsConfig
from sentmask.extractors.base import Extractor
from sentmask.extractors.lead import Lead
from sentmask.gru.network import StepOutput
from sentmask.method import create_gru
from sentmask.model import SentMask
from sentmask.vocabulary import UNKNOWN_ID, Vocabulary
from sumlab.config.decoding import DecodingConfig
from sumlab.config.model import ModelConfig
from sumlab.models.loading import create_summarizer
from sumlab.models.preprocessors.base import Source
from sumlab.ops.packing import Packing
from tests import tiny

TEXT = "The NASA tap drips. Zyxwv is away.\nPlease call the office today."
SUMMARIES = ["Please fix the tap", "Please call NASA", "Zyxwv"]


class ReverseExtractor(Extractor):
    name = "reverse"

    def order_sentences(self, documents, references):
        return [(list(range(len(row)))[::-1], 1) for row in documents]


@pytest.fixture
def gru(sample):
    torch.manual_seed(0)
    config = GruConfig(words=WordsConfig(size=200, width=8), hidden=12)
    return create_gru(Vocabulary.learn(sample, config.words), config, DecodingConfig(max_length=9)).double().eval()


@pytest.fixture(params=["small_model", "gru"])
def abstractor(request):
    return request.getfixturevalue(request.param)


def create_sentmask(abstractor, top=1, extractor=Lead, **mask):
    return SentMask(extractor(Extraction(name="lead", top=top)), copy.deepcopy(abstractor), MaskConfig(**mask)).eval()


def decode_first_step(model, text):
    [source] = model.preprocessor.tokenize_sources([text])
    start = torch.tensor([[model.backbone.special_tokens.decoder_start_id]])
    decoder_state = model.backbone.create_decoder_state(
        model.backbone.encode_sources([source], model.source_attention), 1, 1
    )
    return source, decoder_state.decode_step(start, start * 0, Packing(start > -1, None))[0].exp()


@pytest.mark.parametrize("options", [{"top": 1, "epsilon": 1}, {"top": 3, "epsilon": 0.3}])
def test_epsilon_1_or_full_selection_equals_the_unmasked_abstractor(abstractor, options):
    model = create_sentmask(abstractor, **options)
    torch.testing.assert_close(model.log_probs(TEXT, SUMMARIES), abstractor.log_probs(TEXT, SUMMARIES))
    assert model.candidates([TEXT], count=4) == abstractor.candidates([TEXT], count=4)


@pytest.mark.parametrize("kind", tiny.KINDS)
def test_epsilon_0_equals_transformers_with_unselected_tokens_masked(wrap_hf_model, kind):
    model = create_sentmask(wrap_hf_model(tiny.create_hf_model(kind)), epsilon=0)
    tokens, selected, labels = [5, 9, 7, 11, 4], [True, False, False, True, True], [8, 6, 3]
    hf_model = model.backbone.hf_model
    encoded = hf_model.get_encoder()(torch.tensor([tokens]))
    logits = hf_model(
        encoder_outputs=encoded, attention_mask=torch.tensor([selected]), labels=torch.tensor([labels])
    ).logits
    actual = model.score_labels([Source("", tokens, selected=selected)], [[labels]]).log_probs[0, 0]
    torch.testing.assert_close(actual, logits[0].log_softmax(-1)[range(3), labels], atol=1e-5, rtol=0)


def test_decoding_step_by_step_equals_teacher_forcing(abstractor):
    model = create_sentmask(abstractor, epsilon=0.5)
    sources = model.preprocessor.tokenize_sources([TEXT, "Short. Text."])
    labels = torch.tensor(
        [[row[:4] for row in model.preprocessor.tokenize_summaries(source, SUMMARIES[:2])] for source in sources]
    )
    teacher_forced = model.score_labels(sources, labels.tolist()).log_probs
    with model.inference_mode():
        decoder_state, packing = (
            model.backbone.create_decoder_state(model.backbone.encode_sources(sources, model.source_attention), 2, 4),
            Packing(torch.ones(2, 2, dtype=torch.bool), None),
        )
        tokens = torch.full((2, 2), model.backbone.special_tokens.decoder_start_id)
        for step in range(4):
            log_probs = decoder_state.decode_step(tokens, torch.tensor([[0, 1]] * 2) * (step > 0), packing)
            tokens = labels[..., step]
            torch.testing.assert_close(log_probs.gather(1, tokens.reshape(4, 1)).view(2, 2), teacher_forced[..., step])


def test_outputs_are_independent_of_padding(abstractor, sample):
    model, texts = create_sentmask(abstractor, epsilon=0.5), [TEXT, sample[0].source, "", "One"]
    unbatched = [model.mean_log_probs([text], [SUMMARIES])[0] for text in texts]
    torch.testing.assert_close(model.mean_log_probs(texts, [SUMMARIES] * 4), unbatched)
    assert model.summarize(texts) == [model.summarize([text])[0] for text in texts]


@pytest.mark.parametrize(("name", "end"), [("facebook/bart-base", "</s>"), ("google-t5/t5-small", "</s>")])
def test_the_mask_is_exact_through_subwords_prefix_and_truncation(name, end):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    text = "Überraschung for the café!  Antidisestablishmentarianism wins. " + "Cut here and there. " * 9
    limit = len(tokenizer("summarize: " + text[: text.index(" Cut")]).input_ids)
    abstractor = create_summarizer(
        tiny.create_hf_model("t5"), tokenizer, ModelConfig(prefix="summarize: ", max_source_tokens=limit)
    )
    [source] = create_sentmask(abstractor, extractor=ReverseExtractor).preprocessor.tokenize_sources([text])
    selected_text = tokenizer.decode(
        [token for token, is_selected in zip(source.token_ids, source.selected, strict=True) if is_selected]
    )
    assert selected_text.removeprefix("<s>") == f"summarize: Antidisestablishmentarianism wins.{end}"


def test_an_abstractor_can_read_only_the_extract(abstractor):
    assert create_sentmask(abstractor, top=2, reads="extract").preprocessor.tokenize_sources(
        [TEXT]
    ) == abstractor.preprocessor.tokenize_sources(["The NASA tap drips.\nZyxwv is away."])


@pytest.mark.parametrize("options", [{"copies": "selected"}, {"epsilon": 0}])
def test_the_gru_sums_to_one_and_copies_only_from_selected_sentences(gru, options):
    model = create_sentmask(gru, **options)
    source, probs = decode_first_step(model, TEXT)
    nasa, zyxwv = source.token_ids[1], source.token_ids[5]
    assert min(nasa, zyxwv) >= len(gru.preprocessor.vocabulary)
    assert probs.sum().item() == pytest.approx(1)
    assert probs[nasa] > 0
    assert probs[zyxwv] == 0
    assert decode_first_step(gru, TEXT)[1][zyxwv] > 0
    assert model.preprocessor.tokenize_summaries(source, ["nasa Zyxwv"])[0][:2] == [nasa, UNKNOWN_ID]
    assert gru.preprocessor.decode_tokens(source, [nasa, source.token_ids[4]]) == "NASA."


def test_default_copy_probability_of_an_unselected_word_is_scaled_by_epsilon(gru):
    torch.nn.init.zeros_(gru.backbone.network.copy_attention.energy.weight)  # uniform attention
    torch.nn.init.constant_(gru.backbone.network.copy_gate.bias, 100)  # always copy
    model = create_sentmask(gru, epsilon=0.8)
    source, probs = decode_first_step(model, TEXT)
    nasa, zyxwv = source.token_ids[1], source.token_ids[5]
    # There are 15 tokens and the end token. The first sentence's 5 tokens and the end token are selected.
    assert probs[[nasa, zyxwv]].tolist() == pytest.approx([0.8 / 16 + 0.2 / 6, 0.8 / 16])
    assert model.preprocessor.tokenize_summaries(source, ["nasa Zyxwv"])[0][:2] == [nasa, zyxwv]


def test_copying_equals_equation_9_in_value_and_gradient(gru):
    network, vocabulary_size = gru.backbone.network, len(gru.preprocessor.vocabulary)
    inputs = [torch.randn(2, width, dtype=torch.float64, requires_grad=True) for width in (32, 1, 4)]
    features, gate, logits = inputs
    tokens = torch.tensor([[7, vocabulary_size, 7, 9], [vocabulary_size, vocabulary_size + 1, vocabulary_size, 5]])
    actual = network.log_probs(StepOutput(features, gate, logits.softmax(1)), tokens).exp()
    generated = torch.nn.functional.pad(network.output(features).softmax(1), (0, 4))
    copied = (logits.softmax(1)[..., None] * torch.nn.functional.one_hot(tokens, vocabulary_size + 4)).sum(1)
    expected = (1 - gate.sigmoid()) * generated + gate.sigmoid() * copied
    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(*(torch.autograd.grad(probs.square().sum(), inputs) for probs in (actual, expected)))


@pytest.mark.parametrize("gate", [-100, 100])
def test_an_extreme_copy_gate_leaves_loss_and_gradients_finite(gru, gate):
    torch.nn.init.constant_(gru.backbone.network.copy_gate.bias, gate)
    model = create_sentmask(gru).float()
    [source] = model.preprocessor.tokenize_sources([TEXT])
    loss = (
        model.score_labels([source], [model.preprocessor.tokenize_summaries(source, SUMMARIES)])
        .smoothed_losses(0.1)
        .sum()
    )
    loss.backward()
    assert loss < 10_000
    assert all(weight.grad.isfinite().all() for weight in model.parameters())


def test_step_embeddings_equal_direct_lookup_in_value_and_gradient(gru):
    network = gru.backbone.network
    tokens = torch.tensor([[[2, 7, 7, 0]], [[2, 9, 500, 7]]])  # repeated, padding and out-of-vocabulary ids
    outputs = torch.stack(network.embed_steps(tokens), dim=2), network.embed_tokens(tokens)
    torch.testing.assert_close(*outputs)
    torch.testing.assert_close(*(torch.autograd.grad(x.sin().sum(), network.word_embeddings.weight) for x in outputs))
