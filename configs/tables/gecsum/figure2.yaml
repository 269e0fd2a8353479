title: "GECSum, Figure 2: Pearson correlation of the metrics on CNN/DailyMail"
kind: correlation
columns: [rouge1, rouge2, rougeLsum, bertscore, bartscore]
figure: heatmap
sizes: {paper: [gecsum/cnndm], base: [gecsum/cnndm-base], smoke: [gecsum/smoke]}
rows:
  GECSum:
    paper:
      - "1.000 0.876 0.951 0.845 0.659"
      - "0.876 1.000 0.922 0.835 0.663"
      - "0.951 0.922 1.000 0.850 0.671"
      - "0.845 0.835 0.850 1.000 0.686"
      - "0.659 0.663 0.671 0.686 1.000"
