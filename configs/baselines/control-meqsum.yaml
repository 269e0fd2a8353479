# The control of baselines/qfcl-base and baselines/question-rewards-base.
extends: [gecsum/meqsum-base, baselines/parts/control]
