"""Renders finished runs as tables, figures, rating sheets and an HTML report. It reads only run directories."""
