# Merge this over a PreSumm part for a CPU.
presumm: {decoder_layers: 2}
extraction: {epochs: 1, batch_size: 8, lr: 3e-5, schedule: linear, warmup: 0.1}
likelihood: {epochs: 1, batch_size: 8, lr: 5e-4, schedule: linear, warmup: 0.1, encoder_lr: 3e-5, clip_norm: 1}
