# Question rewards, tiny and offline. Its scores mean nothing.
extends: [gecsum/smoke, baselines/parts/question-rewards, baselines/sizes/smoke]
finetuning: {type_weight: 0}
