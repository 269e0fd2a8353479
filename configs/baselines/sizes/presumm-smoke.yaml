# Merge this over a PreSumm part to make it tiny and offline.
extends: sentmask/sizes/smoke
presumm: {encoder: scratch, heads: 2, feed_forward: 32, extractor_layers: 1, decoder_layers: 1}
extraction: {epochs: 2, batch_size: 8, lr: 3e-3}
likelihood: {encoder_lr: 1e-3}
