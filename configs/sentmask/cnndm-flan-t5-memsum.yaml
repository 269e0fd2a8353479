# The mask on CNN/DailyMail from a small MemSum, sized for a CPU. Give a directory with a file for each split as data.path.
extends: sentmask/cnndm-flan-t5
data: {limit: {train: 3000}}
extractor: {name: memsum, top: 3}
mask: {epsilon: 0.8}
memsum:
  words: {width: 128, pretrained: facebook/bart-base, frozen: true}
  feed_forward: 512
  max_sentences: 30
  max_sentence_words: 40
  max_extracted: 3
  train: {epochs: 1, lr: 3e-4}
