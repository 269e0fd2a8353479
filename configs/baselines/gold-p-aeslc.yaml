# GOLD-p after the likelihood stage of gecsum/aeslc, sized for a CPU.
extends: [gecsum/aeslc, baselines/parts/gold-p, baselines/sizes/base]
select_by: [rouge1, rouge2, rougeLsum]
