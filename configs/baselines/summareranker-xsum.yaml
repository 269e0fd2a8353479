# SummaReranker on XSum, with the published settings.
extends: [baselines/summareranker, datasets/xsum]
reranker: {max_source_tokens: 448, max_candidate_tokens: 64}
