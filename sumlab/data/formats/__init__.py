"""One reader per file format. Each takes a path and the requested columns, and yields records."""
