"""Plans and executes the runs of tables, sweeps and comparisons."""
