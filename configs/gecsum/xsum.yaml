# GECSum on XSum as published, from a PEGASUS that is already fine-tuned on it.
extends: [gecsum/parts/published, datasets/xsum]
model: {name: google/pegasus-xsum}
likelihood: null
contrastive: {rounds: 6, passes: 100, warmup: 10000, ranking_weight: 0.1, candidates: {diversity_penalty: 0.1}}
