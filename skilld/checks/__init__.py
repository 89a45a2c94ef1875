"""Checks on what the links alone cannot show: lint, discovery and leaks."""
