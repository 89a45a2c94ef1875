"""Gives a pass what leads the agents to on-demand skills: the prompt hook's script, and the finder skill."""

import shlex

from skilld.agents import registry
from skilld.base.paths import own_python, real_path, template
from skilld.base.text import join_words
from skilld.links.contribution import Contribution
from skilld.links.placement import Placements
from skilld.links.routes import Folder, Role, Routes
from skilld.links.survey import Inputs
from skilld.skills import Source
from skilld.skills.sources import Sources

FINDER = "skilld-find"


def finder_of(inputs: Inputs) -> Source:
    """Return the skill that teaches an agent without a prompt hook to search and load."""
    folder = f"{inputs.places.generated}/{FINDER}"
    description = template("finder.md").partition("description: ")[2].partition("\n")[0]
    return Source(FINDER, FINDER, inputs.config.roots[0], folder, real_path(folder), (), description)


def contribute(inputs: Inputs, sources: Sources, placements: Placements, routes: Routes) -> Contribution:
    python, places = shlex.quote(own_python()), inputs.places
    files, links = {}, {}
    if inputs.machine.suggesting:
        arguments = shlex.join([places.skill_index, places.config])
        files[places.hook_script] = template("suggest.sh").format(python=python, arguments=arguments)
    if placements.on_demand(sources.effective) and not sources.called(FINDER):
        text = template("finder.md").format(agents=join_words(inputs.agents, "or"), python=python)
        finder = finder_of(inputs)
        links = {
            real: (finder,) for real, each in routes.folders.items() if needs_finder(each, inputs, routes)
        }
        files |= {finder.file: text} if links else {}
    return Contribution(files=files, links=links)


def needs_finder(folder: Folder, inputs: Inputs, routes: Routes) -> bool:
    """Tell whether an agent without a hook reads this target. A hook that needs approval may lose that."""
    hooks = {agent: registry()[agent].hook for agent in inputs.machine.suggesting if agent in registry()}
    hooked = {agent for agent, hook in hooks.items() if hook and not hook.approval}
    # A target that the config names for an agent may belong to another home, whose settings have no hook.
    served = {agent for agent, each in routes.agents.items() if agent in hooked and folder.real in each.reads}
    has_hooks = bool(folder.readers) and folder.readers <= served
    return folder.role is Role.TARGET and folder.admits(FINDER) and not has_hooks
