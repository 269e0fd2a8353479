# SimCLS on CNN/DailyMail, with the published settings.
extends: [gecsum/cnndm, baselines/parts/simcls]
