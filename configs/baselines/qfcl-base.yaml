# QFCL on MeQSum and bart-base, sized for a CPU.
extends: [gecsum/meqsum-base, baselines/parts/qfcl, baselines/sizes/base]
finetuning: {hard_negative_count: 8}
