# GECSum on MeQSum as published.
extends: [gecsum/parts/published, datasets/meqsum]
model: {name: facebook/bart-large}
likelihood: {epochs: 10, batch_size: 8}
contrastive: {rounds: 500, warmup: 2500, validate_every: 100}
