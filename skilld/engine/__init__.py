"""Runs the pipeline: loads the inputs, takes the lock, makes a pass, and works out the status."""
