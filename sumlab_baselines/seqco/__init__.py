"""SeqCo (Xu et al. 2022): a document and its summaries learn similar hidden states."""
