# bart-base and a subset of the training split, for a CPU or a small card.
model: {name: facebook/bart-base, max_source_tokens: 512}
data: {limit: {train: 4000, validation: 200}}
