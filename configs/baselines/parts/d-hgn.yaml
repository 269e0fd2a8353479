# D-HGN: the network, its search and its optimizer. Merge this over a GECSum config, whose `model` it ignores.
# Without `graphs`, the built-in graph is used. For the authors' GloVe vectors, set `glove`, and `pretrained` to null.
extends: baselines/parts/common
method: sumlab_baselines.d_hgn
likelihood: null
gru: {words: {width: 100, pretrained: facebook/bart-base}, hidden: 300, dropout: 0.5, max_source_words: 10000}
decoding: {beams: 10, min_length: 20, no_repeat_ngram: 3, length_penalty: 0, early_stopping: false}
finetuning: {lr: 1e-3, schedule: constant, warmup: 0, batch_size: 32, clip_norm: 2, steps: 6000, validate_every: 500}
