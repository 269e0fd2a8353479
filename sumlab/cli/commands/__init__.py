"""Each module has `add_commands(subparsers)`, and imports what its commands need lazily."""
