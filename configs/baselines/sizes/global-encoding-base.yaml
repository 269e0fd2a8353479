# Merge this over baselines/global-encoding for a CPU.
gru: {words: {size: 10000, min_count: 3, width: 128}, hidden: 128, layers: 1}
likelihood: {epochs: 8, batch_size: 32, lr: 2e-3, halve_from_epoch: 6}
