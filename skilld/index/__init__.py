"""Finds the skills that fit some words or a request. The prompt hook imports this, so it imports little."""

LOAD = "skilld load"  # the one command that an agent with the hook may run unasked
# It follows the name in a refusal, by which slimming knows in an agent's records that this was no call.
REFUSED = " is off here, or only the user may call it."
