# GOLD-p on a subset of CNN/DailyMail and bart-base, sized for a CPU.
extends: [gecsum/cnndm-base, baselines/parts/gold-p, baselines/sizes/base]
