# GECSum on SAMSum as published, from the model that the authors' code starts with.
extends: [gecsum/parts/published, datasets/samsum]
model: {name: facebook/bart-large-cnn}
contrastive: {rounds: 230, warmup: 6400}
