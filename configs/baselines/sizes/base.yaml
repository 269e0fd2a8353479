# Merge this over a system for a CPU or a small data set. Several published rates are too low to matter in 50 updates.
finetuning:
  {max_examples: 400, epochs: 1, steps: null, batch_size: 8, lr: 2e-5, schedule: linear, warmup: 0.1, validate_every: end}
