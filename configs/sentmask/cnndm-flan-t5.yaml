# The mask's ceiling on CNN/DailyMail, with no training. Give a directory with a file for each split as data.path.
extends: [sentmask/default, datasets/cnndm]
data: {corpus: null, limit: {validation: 200}}
model: {name: google/flan-t5-small}
extractor: {name: oracle, share: null}
likelihood: null
evaluate_on: validation
