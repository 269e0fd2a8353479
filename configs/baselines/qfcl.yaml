# QFCL on MeQSum, with the published settings.
extends: [gecsum/meqsum, baselines/parts/qfcl]
model: {max_source_tokens: 128}
decoding: {max_length: 20}
likelihood: null
