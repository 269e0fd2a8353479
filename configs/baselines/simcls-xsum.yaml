# SimCLS on XSum, with the published settings.
extends: [gecsum/xsum, baselines/parts/simcls]
reranker: {max_candidate_tokens: 80}
