"""The workspace commands. Each changes the list of connections or the checkout, and then runs a pass."""
