# BertSumAbs and its optimizers. The warm-ups are the published shares of the stage, so that they suit any corpus.
method: sumlab_baselines.presumm
model: {name: scratch}  # the decoder; presumm.encoder is the pretrained model
extractor: null
abstractor: transformer
likelihood:
  {epochs: 25, batch_size: 36, lr: 2e-3, warmup: 0.05, encoder_lr: 1.414e-5, encoder_warmup: 0.1, clip_norm: null,
   adam_epsilon: 1e-9}
