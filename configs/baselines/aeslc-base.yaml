# The AESLC extractor-abstractor on all of AESLC, sized for a CPU. Its GRU and decoding are sentmask/aeslc-t-base's.
extends: [baselines/aeslc, baselines/sizes/aeslc-base]
data: {limit: {validation: 500}}
gru: {max_source_words: 80}
decoding: {no_repeat_ngram: 1, length_penalty: 2}
