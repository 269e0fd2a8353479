# A short run of the default recipe on a decoder-only model, sized for a CPU.
extends: [gecsum/default, datasets/samsum]
data: {limit: {train: 240, validation: 100, test: 200}}
model: {name: HuggingFaceTB/SmolLM2-135M-Instruct, max_source_tokens: 512}
likelihood: {epochs: 1, lr: 1e-4}
contrastive: {rounds: 6}
case_studies: 0
