# GOLD-s after the likelihood stage of gecsum/aeslc, sized for a CPU.
extends: [gecsum/aeslc, baselines/parts/gold-s, baselines/sizes/base]
select_by: [rouge1, rouge2, rougeLsum]
