"""QFCL (Zhang et al. 2022): contrastive learning against summaries whose question focus is replaced."""
