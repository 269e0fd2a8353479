title: Mine
columns: [rouge1]
run:
  - method: gecsum
    data: {corpus: sample, limit: {train: 8, validation: 2, test: 2}}
    model: {name: scratch, max_source_tokens: 32, scratch: {vocabulary: 400, width: 16, layers: 1, heads: 2}}
    decoding: {max_length: 8}
    likelihood: {epochs: 2, batch_size: 4, lr: 1e-2}
    contrastive: null
rows: {Base: {}}
