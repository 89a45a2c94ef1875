"""Slimming: finds out what each skill costs and how it is used, and plans where it should go."""
