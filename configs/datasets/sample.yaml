data: {corpus: sample}
decoding:
  beams: 4
  min_length: 0
  max_length: 32
  no_repeat_ngram: 3
  length_penalty: 1.0
