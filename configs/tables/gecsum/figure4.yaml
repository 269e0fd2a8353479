title: "GECSum, Figure 4: novel n-grams on CNN/DailyMail"
columns: [novel1, novel2, novel3, novel4]
figure: bars
sizes: {paper: [gecsum/cnndm], base: [gecsum/cnndm-base], smoke: [gecsum/smoke]}
rows:
  BART: {set: {contrastive: null}}
  GECSum: {against: BART}
notes:
  - The paper plots these values and does not print them.
