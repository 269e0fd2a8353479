"""The run directory, stage reuse, and the pipeline from a config to scores."""
