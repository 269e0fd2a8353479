# Both stages on the embedded sample, in minutes on a CPU.
extends: [gecsum/default, datasets/sample]
likelihood: {epochs: 2, batch_size: 4, lr: 1e-4}
contrastive: {rounds: 3, batch_size: 4}
case_studies: 3
