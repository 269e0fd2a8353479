title: "SentMask, Table 1: the data sets"
kind: statistics
columns: [train, validation, test, all]
run: [sentmask/default]
sizes: {base: [], smoke: [sentmask/sizes/smoke]}
set: {data.overlap: keep}
rows:
  MS2: {run: [datasets/ms2], paper: "16,112 2,277 2,045 20,434"}
  AESLC: {run: [datasets/aeslc], paper: "14,436 1,960 1,906 18,302"}
notes:
  - The paper drops MS2's longest and shortest documents, by limits that it does not state. We keep them.
