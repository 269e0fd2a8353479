# SimCLS on a subset of CNN/DailyMail and bart-base, sized for a CPU.
extends: [gecsum/cnndm-base, baselines/parts/simcls, baselines/sizes/base]
