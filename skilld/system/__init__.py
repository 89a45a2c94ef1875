"""The operating system: paths, files, locks, state files and processes."""
