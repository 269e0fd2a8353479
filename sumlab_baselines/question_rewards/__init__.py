"""Self-critical training with question-type and question-focus rewards (Yadav et al. 2021)."""
