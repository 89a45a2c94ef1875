"""One module for each agent. Each defines AGENT, whose fields `skilld.agents.model.Agent` explains."""
