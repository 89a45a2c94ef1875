"""Workspaces: team checkouts in the exobrain layout, wired to each agent.

To wire a checkout is to give an agent its skills, as links, and its instructions, as generated files. Start
reading at `contribute`, which a pass calls. It uses `status`, which uses `wiring`.
"""
