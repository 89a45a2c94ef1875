"""The daemon: runs a pass whenever something stirs."""
