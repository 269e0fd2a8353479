# SimMCS on XSum, with the published settings.
extends: [gecsum/xsum, baselines/parts/simmcs]
finetuning: {length_penalty: 0.6, score_scale: 0.01, batch_size: 4}
