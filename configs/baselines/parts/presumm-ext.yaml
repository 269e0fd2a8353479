# BertSumExt and its optimizer. The warm-up is the published share of the stage, so that it suits any corpus.
method: sumlab_baselines.presumm
model: {name: scratch}  # the new layers; presumm.encoder is the pretrained model
extractor: {top: 3}
extraction: {epochs: 6, batch_size: 36, lr: 2e-5, warmup: 0.2, clip_norm: null, adam_epsilon: 1e-9}
