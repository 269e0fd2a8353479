# SummaReranker on a subset of CNN/DailyMail and bart-base, sized for a CPU.
extends: [gecsum/cnndm-base, baselines/parts/summareranker, baselines/sizes/base]
reranker: {candidates: {count: 4}}
finetuning: {candidate_folds: null}
