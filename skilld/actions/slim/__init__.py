"""The stages of slimming. Each is a permission of its own, and none implies the next."""
