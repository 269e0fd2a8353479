title: "SentMask, Table 3: AESLC"
columns: [rouge1, rouge2, rougeLsum]
sizes:
  paper: [datasets/aeslc, tables/sentmask/parts/paper]
  base: [datasets/aeslc, tables/sentmask/parts/base]
  smoke: [sentmask/sizes/smoke]
blocks:
  Semisupervised:
    rows:
      TextRank: {run: [sentmask/baselines/textrank], set: {extractor.top: 1}, paper: "11.32 3.88 10.14"}
      GenCompareSum:
        run: [baselines/gencomparesum]
        sizes: {base: [baselines/sizes/gencomparesum-base], smoke: [baselines/gencomparesum-smoke]}
        set: {extractor.top: 1}
        paper: "10.14 3.85 9.53"
      TextRank + Seq2Seq: {run: [sentmask/baselines/textrank-seq2seq], paper: "10.09 3.71 9.45"}
      SentMask-T: {run: [sentmask/gru], against: TextRank + Seq2Seq, paper: "22.3 10.78 22.11"}
  Supervised:
    rows:
      Transformer: {run: [sentmask/baselines/transformer], set: {model.name: scratch}, paper: "15.04 7.39 14.93"}
      Pointer-gen: {run: [sentmask/baselines/pointer-generator], paper: "17.02 5.45 15.78"}
      AESLC:
        run: [baselines/aeslc]
        sizes: {base: [baselines/sizes/aeslc-base], smoke: [baselines/aeslc-smoke]}
        paper: "23.67 10.29 23.44"
      BART: {run: [sentmask/baselines/bart], paper: "27.24 14.04 26.79"}
      SentMask-C: {run: [sentmask/default], against: BART, paper: "27.58 14.15 27.06"}
notes:
  - The paper does not say which BART it uses, or give the GRU's sizes or any optimiser.
  - TextRank takes one sentence, since the summary is a subject line.
  - "GenCompareSum takes one sentence. Substitute: flan-t5-base, prompted for a title, for doc2query (flan-t5-small at size base)."
  - "Substitutes in AESLC's row: ROUGE-1 for the reward model of human ratings, and sumlab's copying GRU for the abstractor."
  - docs/baselines-sentmask.md lists where the comparison systems depart from their authors' code.
