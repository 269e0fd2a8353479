# ConSum on XSum, with the published settings.
extends: [gecsum/xsum, baselines/parts/consum]
finetuning: {length_penalty: 0.6, margin: 0}
