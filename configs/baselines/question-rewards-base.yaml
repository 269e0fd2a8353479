# Question rewards on MeQSum and bart-base, sized for a CPU.
extends: [gecsum/meqsum-base, baselines/parts/question-rewards, baselines/sizes/base]
