# Global Encoding on all of AESLC, sized for a CPU.
extends: [baselines/global-encoding, datasets/aeslc, baselines/sizes/global-encoding-base]
data: {limit: {validation: 500}}
gru: {max_source_words: 80}
decoding: {no_repeat_ngram: 1}
