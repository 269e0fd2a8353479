# ConSum on CNN/DailyMail, with the published settings.
extends: [gecsum/cnndm, baselines/parts/consum]
model: {name: google/pegasus-cnn_dailymail}
