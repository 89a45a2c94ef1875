"""Finds the links in hidden folders through which an agent loads a library skill that it should not get.

Claude moves a link that is deleted there to `.trash` in its skills folder. A pass does not look into hidden
folders, but OpenCode does, so it keeps loading the skill after that has been disabled.
"""

import os

from skilld.catalog import Source
from skilld.checks.discovery.comparison import Comparison, SkillRemark
from skilld.checks.discovery.targets import ProbeTarget, folders_read
from skilld.problems import Remedy, Shell
from skilld.reconcile.survey import Survey
from skilld.system.paths import real_path, tilde
from skilld.text import quote

STILL_LOADED = "still-loaded"


def withheld_source(link: str, survey: Survey, target: ProbeTarget) -> Source | None:
    """Return the source that this hidden link leads to, unless the agent's folders should have it anyway."""
    folders = folders_read(survey, target)
    below = (link.removeprefix(each.path) for each in folders if link.startswith(f"{each.path}/"))
    if not (any("/." in path for path in below) and os.path.islink(link)):
        return None
    real = real_path(link)
    for folder in folders:
        sources = (*survey.layout.links[folder.real].values(), *survey.layout.residents[folder.real])
        if any(source.real == real for source in sources):
            return None
    return next((entry.source for entry in survey.catalog.entries if entry.source.real == real), None)


def with_hidden_links(comparison: Comparison, survey: Survey, target: ProbeTarget) -> Comparison:
    """Return the comparison with each skill that came through such a link moved to `still_loaded`."""
    unexpected, still_loaded = [], []
    for remark in comparison.unexpected:
        link = os.path.dirname(remark.path)
        if source := withheld_source(link, survey, target):
            reason = f"the link {tilde(link)} leads to it, although it should not get this skill"
            remedy = Remedy("Remove that link", Shell(f"rm {quote(tilde(link))}"))
            still_loaded.append(SkillRemark(name=source.name, reason=reason, remedy=remedy, path=link))
        else:
            unexpected.append(remark)
    return comparison._replace(unexpected=tuple(unexpected), still_loaded=tuple(still_loaded))
