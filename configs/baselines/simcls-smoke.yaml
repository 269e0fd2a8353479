# SimCLS, tiny and offline. Its scores mean nothing.
extends: [gecsum/smoke, baselines/parts/simcls, baselines/sizes/smoke]
reranker: {encoder: scratch, max_source_tokens: 32, candidates: {count: 4}}
