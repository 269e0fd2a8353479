# GECSum on CNN/DailyMail as published, from a BART that is already fine-tuned on it.
extends: [gecsum/parts/published, datasets/cnndm]
model: {name: facebook/bart-large-cnn}
likelihood: null
contrastive: {rounds: 449, batch_size: 32, warmup: 10000, length_penalty: 2.0, ranking_weight: 10, margin: 0.001}
