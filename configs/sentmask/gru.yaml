# SentMask-T: TextRank and the copying GRU. The paper gives neither sizes nor an optimiser.
extends: sentmask/default
extractor: {name: textrank}
abstractor: gru
mask: {epsilon: 0.9}
gru:
  words: {size: 10000, min_count: 3, width: 128}
  hidden: 256
likelihood: {epochs: 8, batch_size: 32, lr: 2e-3, warmup: 0.05, label_smoothing: 0, clip_norm: 2}
