# Lay this over a published config for Eq. 8 and gamma as the paper prints them. The ranking loss is then 60 to several
# thousand times as strong as in the authors' code.
contrastive: {reduction: pairs, ranking_weight: 100, margin: 0.001}
