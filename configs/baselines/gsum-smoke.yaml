# GSum, tiny and offline. Its scores mean nothing.
extends: [gecsum/smoke, baselines/parts/gsum, baselines/sizes/smoke]
memsum:
  words: {width: 16, pretrained: null, frozen: false}
  heads: 2
  feed_forward: 16
  history_layers: 1
  train: {epochs: 1, batch_size: 24, lr: 1e-2}
