"""Finds the skills that fit some words or a request. The prompt hook imports this, so it imports little."""

LOAD = "skilld load"  # the one command that an agent with the hook may run unasked
