"""What each agent tells its model of the skills: how to make it send that list, and how to read it.

Each agent that can be measured has a module here that defines `RECIPE`.
"""

import importlib
import importlib.util

from skilld.agents.context.recipe import Recipe


def recipe_for(agent: str) -> Recipe | None:
    """Return the agent's recipe, or None if skilld cannot measure that agent."""
    module = f"{__name__}.{agent}"
    if importlib.util.find_spec(module) is None:
        return None
    recipe: Recipe = importlib.import_module(module).RECIPE
    return recipe
