# GSum on a subset of CNN/DailyMail and bart-base, sized for a CPU. Its guidance is the first three sentences.
extends: [gecsum/cnndm-base, baselines/parts/gsum, baselines/sizes/base-architecture]
extractor: {name: lead}
