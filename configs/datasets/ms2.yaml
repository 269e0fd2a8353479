data: {corpus: ms2}
decoding:
  beams: 4
  min_length: 0
  max_length: 64
  no_repeat_ngram: 3
  length_penalty: 1.0
