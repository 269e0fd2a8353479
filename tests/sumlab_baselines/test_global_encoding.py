import pytest
import torch

import sumlab
from sentmask.method import create_gru
from sentmask.vocabulary import SPECIAL_TOKENS, Vocabulary
from sumlab.config.decoding import DecodingConfig
from sumlab.config.loading import load_config
from sumlab_baselines.global_encoding.config import NetworkConfig
from sumlab_baselines.global_encoding.method import GlobalEncodingBackbone, HalvingObjective
from sumlab_baselines.global_encoding.network import ConvolutionalGate
from tests.sumlab_baselines.cue_task import compute_accuracy, write_cue_task

CONFIG = NetworkConfig(words={"width": 6}, hidden=8, layers=2)


@pytest.fixture
def model():
    torch.manual_seed(0)
    vocabulary = Vocabulary([*SPECIAL_TOKENS, *"abcdef"])
    return create_gru(vocabulary, CONFIG, DecodingConfig(max_length=6), GlobalEncodingBackbone).double().eval()


def test_gate_logits_of_zero_halve_the_states():
    gate, states = ConvolutionalGate(CONFIG), torch.randn(2, 5, 8)
    for weight in gate.parameters():
        torch.nn.init.zeros_(weight)
    assert torch.equal(gate(states, torch.ones(2, 5, dtype=torch.bool)), states / 2)


def test_the_gate_equals_its_equation():
    gate, states = ConvolutionalGate(CONFIG).eval(), torch.randn(1, 5, 8)
    present = torch.ones(1, 5, dtype=torch.bool)
    [features] = gate.projection(torch.cat([branch(states, present) for branch in gate.branches], dim=2))
    queries = gate.input_mlp(features)
    attended = (queries @ queries.T / 8**0.5).softmax(1) @ queries
    expected = states * (gate.output_mlp(torch.cat([queries, attended], dim=1)) + features).sigmoid()
    torch.testing.assert_close(gate(states, present), expected)


def test_the_decoder_continues_from_the_forward_states_as_a_stacked_lstm(model):
    network, tokens = model.backbone.network, torch.tensor([[4, 5, 6]])
    encoded = network.encode(tokens, tokens > 0, tokens > 0)
    hidden, memory = network.encoder(network.embed_tokens(tokens))[1]
    lstm = torch.nn.LSTM(6, 8, 2, batch_first=True).double()
    lstm.load_state_dict({f"{name[2:]}_l{name[0]}": weight for name, weight in network.decoder.state_dict().items()})
    expected, _ = lstm(network.embed_tokens(tokens[:, :2]), (hidden[[0, 2]], memory[[0, 2]]))
    state, mask = encoded.last_state, load_config("baselines/global-encoding").mask
    for step in range(2):
        state, output = network.advance(encoded, state, tokens[:, step, None], mask)
        torch.testing.assert_close(output.features[:, 0, :8], expected[:, step])


def test_scores_do_not_depend_on_padding(model):
    [expected] = model.mean_log_probs(["a b"], [["c d"]])
    actual, _ = model.mean_log_probs(["a b", "f e d c b a"], [["c d"], ["a b c d"]])
    assert actual == pytest.approx(expected, abs=1e-12)


def test_the_published_rate_is_halved_from_the_fourth_epoch(model, sample):
    stage = load_config("baselines/global-encoding").likelihood
    schedule = HalvingObjective(model, sample, stage, None).get_rate_schedules(stage)[""]
    steps_per_epoch = 7
    rates = [schedule(step, stage.epochs * steps_per_epoch) for step in (1, 21, 22, 28, 29)]
    assert rates == pytest.approx([3e-4, 3e-4, 1.5e-4, 1.5e-4, 7.5e-5])


def test_global_encoding_learns_the_task(tmp_path):
    run = sumlab.run(
        "baselines/global-encoding-smoke",
        *write_cue_task(tmp_path, sentence_count=2),
        "gru={dropout: 0, layers: 1, hidden: 32}",
        "likelihood={epochs: 20, batch_size: 16, lr: 5e-3, halve_from_epoch: null, validate_every: end}",
    )
    assert compute_accuracy(run) == 1
