# SentMask-C on bart-base and a subset of AESLC, sized for a CPU.
extends: [sentmask/default, datasets/aeslc]
data: {limit: {train: 960, validation: 100}}
model: {max_source_tokens: 96}
decoding: {beams: 2}
likelihood: {epochs: 1}
memsum: {max_sentences: 12, max_sentence_words: 40, max_extracted: 3, train: {epochs: 1, lr: 3e-4}}
