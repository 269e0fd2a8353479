# Lay this over any SentMask config to make it tiny and offline. Its scores then mean nothing.
extends: datasets/sample
data: {limit: {train: 24, validation: 5, test: 5}}
model: {name: scratch, max_source_tokens: 64, scratch: {vocabulary: 1200, width: 32, layers: 1, heads: 2}}
decoding: {min_length: 8, max_length: 12}
likelihood: {epochs: 2, batch_size: 4, lr: 1e-2}
gru: {words: {width: 16, min_count: 2}, hidden: 16}
memsum:
  words: {width: 16, pretrained: null, frozen: false}
  heads: 2
  feed_forward: 16
  history_layers: 1
  train: {epochs: 2, batch_size: 8, lr: 1e-2}
