"""S-BART (Chen and Yang 2021): the decoder also attends to the discourse and action graphs of a dialogue."""
