"""SimCLS (Liu and Liu 2021): an encoder selects the candidate that is most similar to the document."""
