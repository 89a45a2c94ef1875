"""The commands that change the managed root.

Each command returns a `Operation` and changes nothing itself. Its caller shows the proposal, asks the user,
and then has `transaction` carry it out, all or nothing.
"""
