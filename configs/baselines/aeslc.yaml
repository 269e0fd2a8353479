# The AESLC extractor-abstractor, with our reading of the published settings.
extends: datasets/aeslc
method: sumlab_baselines.aeslc
gru: {words: {size: 30000, width: 128}}
extraction: {epochs: 5, batch_size: 32, lr: 1e-3, schedule: constant, warmup: 0, clip_norm: 2}
likelihood: {epochs: 10, batch_size: 32, lr: 1e-3, schedule: constant, warmup: 0, clip_norm: 2, label_smoothing: 0}
reinforcement: {epochs: 5, batch_size: 32, lr: 1e-4, schedule: constant, warmup: 0, clip_norm: 2}
