# SummaReranker after the likelihood stage of gecsum/aeslc, sized for a CPU.
extends: [gecsum/aeslc, baselines/parts/summareranker, baselines/sizes/base]
reranker: {candidates: {count: 4}}
finetuning: {candidate_folds: null}
