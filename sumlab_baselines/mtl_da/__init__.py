"""MTL-DA (Mrini et al. 2021): a second decoder, softly tied to the first, classifies question entailment."""
