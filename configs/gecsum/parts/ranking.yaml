# Lay this over gecsum/default for the paper's method at a small scale: one round of beam candidates, a self-score and
# Eq. 10. The self-score runs both ways and the ranking loss weighs less, since the paper's settings collapse a small model.
contrastive:
  rounds: 1
  round_size: 3200
  batch_size: 8
  lr: 2e-5
  candidates: {count: 8, do_sample: false, top_k: 0}
  scorer: two_way
  loss: margin
  reference_weight: 1
  pseudo_weight: 1
