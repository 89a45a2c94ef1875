"""skilld keeps every AI coding agent's skills folder right."""

__version__ = "0.3.0"
