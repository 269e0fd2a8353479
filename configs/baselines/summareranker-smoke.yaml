# SummaReranker, tiny and offline. Its scores mean nothing.
extends: [gecsum/smoke, baselines/parts/summareranker, baselines/sizes/smoke]
reranker: {encoder: scratch, max_source_tokens: 32, width: 32, candidates: {count: 2}}
