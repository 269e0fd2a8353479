# SentMask-C: MemSum selects half of the sentences, and BART attends to them a little more.
method: sentmask
extractor: {name: memsum, share: 0.5}
abstractor: transformer
mask: {epsilon: 0.95}
model: {name: facebook/bart-base}
decoding: {beams: 4, max_length: 128, no_repeat_ngram: 3}
likelihood: {epochs: 4, batch_size: 8, lr: 5e-5, schedule: linear, warmup: 0.1}
memsum:
  # MemSum's authors use frozen GloVe vectors: set `glove` to the file, and `pretrained` to null.
  words: {pretrained: facebook/bart-base, frozen: true}
