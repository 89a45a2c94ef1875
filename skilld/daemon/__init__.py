"""The daemon, which runs a pass whenever a root, a target or a setting changes. `loop` is its main part."""
