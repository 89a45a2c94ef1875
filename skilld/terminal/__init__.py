"""What every command needs in a terminal: its arguments, its output and its questions."""
