"""The commands that change a choice and no file, and so ask no question: switches, sets and dismissals."""
