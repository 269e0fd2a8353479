# GenCompareSum, tiny and offline. Its scores mean nothing.
extends: [baselines/gencomparesum, sentmask/sizes/smoke]
extractor: {top: 1}
gencomparesum:
  generator: {name: scratch, scratch: {vocabulary: 300, width: 16, layers: 1, heads: 2}}
  max_length: 8
  encoder: scratch
  encoder_layer: 1
