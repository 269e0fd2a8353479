data: {corpus: samsum}
decoding:
  beams: 4
  min_length: 15
  max_length: 70
  no_repeat_ngram: 3
  length_penalty: 1.0
