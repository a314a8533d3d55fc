"""Runs a whole cluster on one machine, for development, tests and experiments."""
