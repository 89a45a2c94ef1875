"""Git: its commands, its folders, and the hooks and exclude files that skilld edits."""
