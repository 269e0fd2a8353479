"""Errors, files, plug-ins and the version. Every other layer may import this one."""
