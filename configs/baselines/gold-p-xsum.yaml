# GOLD-p on XSum, with the published settings.
extends: [gecsum/xsum, baselines/parts/gold-p]
model: {name: facebook/bart-large-xsum}
finetuning: {warmup: 1000}
