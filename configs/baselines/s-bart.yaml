# S-BART on SAMSum, with the published settings.
extends: [gecsum/samsum, baselines/parts/s-bart]
model: {name: facebook/bart-base, max_source_tokens: 800}
likelihood: null
