# Lay this over a published config for BRIO's schedule: every document's candidates are generated once.
contrastive: {round_size: 1000000, passes: 10}
