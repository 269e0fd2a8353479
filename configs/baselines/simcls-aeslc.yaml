# SimCLS after the likelihood stage of gecsum/aeslc, sized for a CPU.
extends: [gecsum/aeslc, baselines/parts/simcls, baselines/sizes/base]
