"""Where skills are installed from. Nothing that is fetched is run, or trusted."""
