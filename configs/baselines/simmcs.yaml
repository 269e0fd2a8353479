# SimMCS on CNN/DailyMail, with the published settings.
extends: [gecsum/cnndm, baselines/parts/simmcs]
decoding: {beams: 8}
