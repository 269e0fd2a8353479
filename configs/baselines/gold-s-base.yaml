# GOLD-s on a subset of CNN/DailyMail and bart-base, sized for a CPU.
extends: [gecsum/cnndm-base, baselines/parts/gold-s, baselines/sizes/base]
