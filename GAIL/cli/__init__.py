"""Flags in, library calls out. One module a command."""
