# QFCL, tiny and offline. Its scores mean nothing.
extends: [gecsum/smoke, baselines/parts/qfcl, baselines/sizes/smoke]
finetuning: {queue_size: 8, hard_negative_count: 2}
