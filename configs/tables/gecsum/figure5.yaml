title: "GECSum, Figure 5: case studies on CNN/DailyMail"
columns: [rouge1, rouge2, rougeLsum]
report: true
sizes: {paper: [gecsum/cnndm], base: [gecsum/cnndm-base], smoke: [gecsum/smoke]}
rows:
  BART: {set: {contrastive: null}}
  GECSum: {against: BART}
