"""Workspaces: team checkouts in the exobrain layout, wired to each agent."""
