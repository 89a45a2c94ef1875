"""The commands that only say how things are: `status`, `list`, `show`, `why`, `agents` and `log`."""
