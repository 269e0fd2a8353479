title: "SentMask, Table 5: case studies on MS2"
columns: [rouge1, rouge2, rougeLsum]
report: true
sizes:
  paper: [datasets/ms2, tables/sentmask/parts/paper]
  base: [datasets/ms2, tables/sentmask/parts/base]
  smoke: [sentmask/sizes/smoke]
rows:
  Lead3: {run: [sentmask/baselines/lead3]}
  TextRank: {run: [sentmask/baselines/textrank]}
  Seq2Seq: {run: [sentmask/baselines/seq2seq]}
  Pointer-gen: {run: [sentmask/baselines/pointer-generator]}
  Global encoding:
    run: [baselines/global-encoding]
    sizes: {base: [baselines/sizes/global-encoding-base], smoke: [baselines/global-encoding-smoke]}
  Presumm:
    run: [baselines/parts/presumm-abs]
    sizes: {base: [baselines/sizes/presumm-base], smoke: [baselines/presumm-abs-smoke]}
    set: {model.name: scratch}
  BART: {run: [sentmask/baselines/bart]}
  SentMask-C: {run: [sentmask/default]}
notes:
  - Global encoding has layer norm in place of batch norm.
  - Presumm is BertSumAbs, on bert-base-uncased.
  - docs/baselines-sentmask.md lists where the comparison systems depart from their authors' code.
