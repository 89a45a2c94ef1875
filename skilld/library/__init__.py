"""The library commands, which write, adopt, install, update and restore skills.

`commands` turns flags into a request, and `proposing` turns a request into an `Operation`. Nothing here
changes a skill itself.
"""
