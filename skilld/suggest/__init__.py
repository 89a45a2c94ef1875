"""Brings a skill to the model when a request needs it: who may be offered what, the index, and the hooks."""
