# MemSum and bart-base on the embedded sample, in minutes on a CPU.
extends: [sentmask/default, datasets/sample]
likelihood: {epochs: 2, batch_size: 4, lr: 1e-4}
memsum: {max_extracted: 3, train: {epochs: 2, batch_size: 4, lr: 3e-4}}
