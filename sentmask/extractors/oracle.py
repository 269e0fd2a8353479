"""The greedy ROUGE oracle: an approximate upper bound for extractors."""

from collections.abc import Sequence

from sentmask.extractors.base import Extractor, Order
from sentmask.extractors.episodes import RougeReward, find_episodes
from sumlab.base.errors import UserError


class Oracle(Extractor):
    name = "oracle"

    def order_sentences(self, documents: Sequence[Sequence[str]], references: Sequence[str | None]) -> list[Order]:
        """Rank the greedy extract first, then the remaining sentences by descending ROUGE gain."""
        orders = []
        for sentences, reference in zip(documents, references, strict=True):
            if reference is None:
                raise UserError(
                    "the oracle extractor reads the reference summary, so it cannot summarize text without one"
                )
            rouge_reward = RougeReward(sentences, reference, self.segmentation)
            [(path, _)] = find_episodes(rouge_reward, branching=1)
            remaining = (-rouge_reward.compute_gains(path)[1]).argsort(kind="stable")[: len(sentences) - len(path)]
            orders.append(([*path, *remaining.tolist()], len(path)))
        return orders
