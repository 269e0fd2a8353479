# The control of the baselines/*-aeslc systems that follow a likelihood stage.
extends: [gecsum/aeslc, baselines/parts/control]
