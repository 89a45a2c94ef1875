"""One module for each agent. Each defines AGENT."""
