# The AESLC extractor-abstractor, tiny and offline. Its scores mean nothing.
extends: [baselines/aeslc, sentmask/sizes/smoke]
pointer: {filters: 8, hidden: 16, max_sentences: 8, max_sentence_words: 20, max_extracted: 3}
extraction: {epochs: 1, batch_size: 8, lr: 1e-2}
reinforcement: {epochs: 1, batch_size: 8, lr: 1e-3}
