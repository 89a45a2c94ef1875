"""The local pages. They call the same functions as the commands."""
