"""SummaReranker (Ravaut et al. 2022): a mixture of experts predicts which candidate is best by each metric."""
