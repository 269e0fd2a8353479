title: "GECSum, Table 1: the data sets"
kind: statistics
columns: [train, validation, test, source_words, summary_words]
sizes: {base: [], smoke: [gecsum/smoke]}
set: {data.overlap: keep}
rows:
  CNN/DailyMail: {run: [gecsum/cnndm], paper: "287,084 13,367 11,489 766.1 58.2"}
  XSum: {run: [gecsum/xsum], paper: "203,028 11,273 11,332 430.2 23.3"}
  SAMSum: {run: [gecsum/samsum], paper: "14,732 818 819 156.7 25.5"}
  MeQSum: {run: [gecsum/meqsum], paper: "400 100 500 60.8 10.1"}
notes:
  - Our lengths are mean words in the training split, less its empty rows. The paper's are mean tokens.
