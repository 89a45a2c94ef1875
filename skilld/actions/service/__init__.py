"""Installs the daemon as a user service, and starts and stops it."""
