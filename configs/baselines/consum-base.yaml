# ConSum on a subset of CNN/DailyMail and bart-base, sized for a CPU.
extends: [gecsum/cnndm-base, baselines/parts/consum, baselines/sizes/base]
