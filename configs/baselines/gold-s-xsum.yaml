# GOLD-s on XSum, with the published settings.
extends: [gecsum/xsum, baselines/parts/gold-s]
model: {name: facebook/bart-large-xsum}
finetuning: {warmup: 1000, min_weight: 0.15, min_reward: 0.1}
