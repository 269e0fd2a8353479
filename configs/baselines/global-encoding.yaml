# Global Encoding on MS2, with the published settings for Gigaword.
extends: datasets/ms2
method: sumlab_baselines.global_encoding
gru: {words: {width: 512}, hidden: 512, layers: 3, dropout: 0.1}
decoding: {beams: 12}
likelihood:
  {epochs: 10, batch_size: 64, lr: 3e-4, schedule: constant, warmup: 0, halve_from_epoch: 4, clip_norm: 10,
   adam_epsilon: 1e-8, label_smoothing: 0}
