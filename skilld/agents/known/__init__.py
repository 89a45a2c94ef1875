"""One module for each agent that has a probe. Each defines AGENT, a `skilld.agents.model.Agent`."""
