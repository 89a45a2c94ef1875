"""The workspace commands. Most change the list of connections or the checkout, and then run a pass.

`connect`, `relink`, `disconnect`, `worktree`, `mounts` and `health` are named for what the user does.
The other modules hold what these share.
"""
