# Merge this over baselines/aeslc for a CPU.
gru: {words: {size: 5000, min_count: 3, pretrained: facebook/bart-base}}
pointer: {hidden: 128, max_sentences: 20, max_sentence_words: 40}
extraction: {epochs: 2}
likelihood: {epochs: 5, lr: 2e-3, schedule: linear, warmup: 0.05}
reinforcement: {epochs: 1}
