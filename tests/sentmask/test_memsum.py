import pytest
import torch

from sentmask.config import Extraction, MemSumConfig, WordsConfig
from sentmask.embeddings import create_embeddings, initialize_embeddings
from sentmask.extractors.episodes import Episode
from sentmask.extractors.memsum.extractor import MemSumExtractor
from sentmask.extractors.memsum.network import MultiHeadPooling
from sentmask.extractors.memsum.objective import EpisodeExample, MemSumObjective
from sentmask.vocabulary import SPECIAL_TOKENS, Vocabulary
from sumlab.base.errors import UserError

VOCABULARY = Vocabulary([*SPECIAL_TOKENS, *"abcdefgh"])
SENTENCES = ["a b c", "d", "e f g h a", "b b"]


def create_memsum(**options):
    torch.manual_seed(0)
    config = MemSumConfig(**{"words": WordsConfig(width=8), "heads": 2, "feed_forward": 8} | options)
    return MemSumExtractor(Extraction(share=None), VOCABULARY, config).double().eval()


def compute_policy(model, extracted, other_documents=()):
    sentences = model.network.encode([model.tokenize_document(document) for document in (SENTENCES, *other_documents)])
    extracted_mask = torch.zeros_like(sentences.present)
    extracted_mask[0, extracted] = True
    stop, extract = model.network.compute_policy(sentences, extracted_mask)
    return stop[0], extract[0, :4]


def test_parameter_count_equals_the_paper():
    model = MemSumExtractor(Extraction(), VOCABULARY, MemSumConfig(words=WordsConfig(frozen=True)))
    assert sum(weight.numel() for weight in model.parameters() if weight.requires_grad) == 6_305_490


def test_pooling_equals_projection_before_averaging():
    torch.manual_seed(0)
    pool, vectors, mask = MultiHeadPooling(6, 2), torch.randn(1, 4, 6), torch.tensor([[True, False, True, True]])
    unmasked = vectors[mask]
    heads = [
        pool.logits(unmasked)[:, head].softmax(0) @ pool.values(unmasked)[:, 3 * head : 3 * head + 3] for head in (0, 1)
    ]
    torch.testing.assert_close(pool(vectors, mask)[0], pool.output(torch.cat(heads)))


@pytest.mark.parametrize("extracted", [[], [2], [0, 1, 3]])
def test_policy_is_normalized_and_independent_of_padding(extracted):
    model = create_memsum()
    stop, extract = compute_policy(model, extracted)
    assert (stop.exp() + extract.exp().sum()).item() == pytest.approx(1)
    assert extract[extracted].isneginf().all()
    torch.testing.assert_close(compute_policy(model, extracted, [["a " * 30] * 9]), (stop, extract))


@pytest.mark.parametrize(
    ("path", "max_extracted", "actions"),
    [([2, 0], 7, [2, 0, None]), ([2, 0], 2, [2, 0]), ([2, 0, 1], 2, [2, 0]), ([3, 1, 0, 2], 7, [3, 1, 0, 2])],
)
def test_batched_loss_equals_stepwise_loss(path, max_extracted, actions, sample):
    model, terms = create_memsum(max_extracted=max_extracted), []
    for step, action in enumerate(actions):
        stop, extract = compute_policy(model, path[:step])
        terms.append(stop if action is None else extract[action])
    example = EpisodeExample(model.tokenize_document(SENTENCES), Episode(path, 0.4))
    loss = MemSumObjective(model, sample, 0, None)([example])["policy"]
    torch.testing.assert_close(loss, -0.4 * sum(terms) / len(terms))


@pytest.mark.parametrize(("threshold", "stop_count"), [(1e-9, 1), (1, 2)])
def test_ranking_is_the_greedy_path_followed_by_score_order(threshold, stop_count):
    model, path = create_memsum(stop_threshold=threshold, max_extracted=2, max_sentences=4), []
    for _ in range(stop_count):
        path.append(compute_policy(model, path)[1].argmax().item())
    remaining = compute_policy(model, path)[1].argsort(descending=True)[: 4 - stop_count].tolist()
    orders = model.order_sentences([["a"], [*SENTENCES, "c", "d"], ["?", "?"]], [None] * 3)
    assert orders[:2] == [([0], 1), ([*path, *remaining, 4, 5], stop_count)]
    assert sorted(orders[2][0]) == [0, 1]


@pytest.mark.parametrize("text", [b"a 1 2\nzz 0 0\nb 3 4\n", b"\xef\xbb\xbf3 2\r\nA 1 2 \r\n\r\nb c 0 0\r\nb\t3\t4"])
def test_embeddings_are_initialized_from_glove(tmp_path, text):
    (tmp_path / "glove.txt").write_bytes(text)
    words = WordsConfig(width=2, glove=str(tmp_path / "glove.txt"))
    embeddings = create_embeddings(VOCABULARY, words)
    initialize_embeddings(embeddings, VOCABULARY, words)
    assert embeddings.weight[[0, 4, 5]].tolist() == [[0, 0], [1, 2], [3, 4]]
    with pytest.raises(UserError, match=r"line 1: . numbers follow the word, but words.width is 3"):
        initialize_embeddings(embeddings, VOCABULARY, words.model_copy(update={"width": 3}))
