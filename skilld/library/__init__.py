"""The commands that change the managed root.

Each command returns an `Operation` and changes nothing itself. Its caller shows that, asks the user,
and then has `transaction` carry it out, all or nothing.
"""
