"""Fetches skills from the places that they are installed from. Nothing that is fetched is run or trusted."""
