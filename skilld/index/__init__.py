"""Finds the skills that fit some words or a request. The prompt hook imports this, so it imports little."""
