# GOLD-p on CNN/DailyMail, with the published settings.
extends: [gecsum/cnndm, baselines/parts/gold-p]
