"""The two local pages. They call the same actions as the commands."""
