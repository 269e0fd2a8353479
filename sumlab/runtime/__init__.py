"""Devices, the process group, signals and progress bars."""
