# GECSum for new data: likelihood training, then policy gradient on the model's own fresh samples.
# The reward is ROUGE, not the paper's self-score; parts/self-score and parts/ranking use one.
method: gecsum
model: {name: facebook/bart-base}
decoding: {beams: 4, max_length: 128, no_repeat_ngram: 3}
likelihood: {epochs: 8, batch_size: 8, lr: 5e-5, schedule: linear, warmup: 0.1}
contrastive:
  rounds: 25
  round_size: 32
  batch_size: 8
  lr: 1e-5
  schedule: linear
  warmup: 0.1
  candidates: {count: 6, do_sample: true, top_k: 50}
  scorer: rouge
  loss: policy_gradient
  reference_weight: 0
  pseudo_weight: 0
