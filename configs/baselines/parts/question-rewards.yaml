# Question rewards: the method and its optimizer. Merge this over a GECSum config.
extends: baselines/parts/common
method: sumlab_baselines.question_rewards
finetuning: {lr: 3e-7, schedule: constant, warmup: 0, batch_size: 16, epochs: 10}
