# A tiny model on the embedded sample. It needs no network, and its scores mean nothing.
extends: [gecsum/default, gecsum/parts/ranking, datasets/sample]
model: {name: scratch, max_source_tokens: 64, scratch: {vocabulary: 1200, width: 32, layers: 1, heads: 2}}
data: {limit: {train: 24, validation: 5, test: 5}}
decoding: {min_length: 8, max_length: 12}
likelihood: {epochs: 2, batch_size: 4, lr: 1e-2}
contrastive: {round_size: 10, batch_size: 4, lr: 1e-3, candidates: {count: 4}}
case_studies: 2
