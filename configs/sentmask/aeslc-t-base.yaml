# SentMask-T on all of AESLC, sized for a CPU.
extends: [sentmask/gru, datasets/aeslc]
data: {limit: {validation: 500}}
gru: {max_source_words: 80, words: {size: 5000, pretrained: facebook/bart-base}}
decoding: {no_repeat_ngram: 1, length_penalty: 2}
likelihood: {epochs: 5, schedule: linear}
