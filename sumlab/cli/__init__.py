"""The `sumlab` command: argument parsing and output."""
