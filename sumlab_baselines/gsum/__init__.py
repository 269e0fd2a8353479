"""GSum (Dou et al. 2021): the decoder also attends to guidance, a few sentences extracted from the source."""
