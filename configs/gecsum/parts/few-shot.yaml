# Lay this over a config to train on a handful of examples, where thousands of warm-up steps would never end.
# The paper does not give its settings for Figure 3.
data: {limit: {validation: 100}}
likelihood: {epochs: 10, batch_size: 4, lr: 3e-5, schedule: linear, warmup: 0.1, validate_every: null}
contrastive: {rounds: 2, passes: 2, batch_size: 4, warmup: 0.1, validate_every: null}
