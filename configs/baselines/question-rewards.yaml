# Question rewards on MeQSum, with the published settings.
extends: [gecsum/meqsum, baselines/parts/question-rewards]
model: {max_source_tokens: 120, max_summary_tokens: 20}
decoding: {max_length: 20}
