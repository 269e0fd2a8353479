# MTL-DA on MeQSum and bart-base, sized for a CPU.
extends: [gecsum/meqsum-base, baselines/parts/mtl-da, baselines/sizes/base-architecture]
finetuning: {epochs: 8}
