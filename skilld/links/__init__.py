"""Decides where each skill loads, and makes the links on disk match that.

`surveying` reads the disk, and `passes` changes it. After `placement` has decided, there are five steps.

1. `routes` works out which folders serve which agents.
2. `layout` says which link belongs in which folder.
3. `observe` reads what is in those folders now.
4. `plan` lists the changes that lead from the one to the other.
5. `apply` makes those changes.

A folder may get copies in the place of links. They take the same steps, with the help of `copies`.
"""
