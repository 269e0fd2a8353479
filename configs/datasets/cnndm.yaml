data: {corpus: cnndm}
decoding:
  beams: 4
  min_length: 60
  max_length: 150
  no_repeat_ngram: 3
  length_penalty: 2.0
