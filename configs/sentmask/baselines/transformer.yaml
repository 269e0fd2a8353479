# A small Transformer with no pretraining.
extends: sentmask/default
extractor: null
model: {name: scratch}
likelihood: {epochs: 20, batch_size: 32, lr: 5e-4}
