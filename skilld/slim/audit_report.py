"""Words an audit, for report.md and for the terminal."""

from collections import Counter
from collections.abc import Mapping

from skilld.agents import title
from skilld.base.paths import tilde
from skilld.base.requests import RunCheck
from skilld.checks.context.results import Measurement, Shown
from skilld.slim.choices import NOT_GLOBAL, ON_DEMAND, Choice
from skilld.slim.costs import CostModel, describe_change, explain
from skilld.slim.documents import Json
from skilld.slim.inventory import Inventory, SkillRow, Suggestion
from skilld.slim.language import say
from skilld.slim.reports import Section, markdown, print_list
from skilld.terminal import output

_COSTLIEST_SHOWN = 10
_COSTLIEST_COLUMNS = ("skill", "tokens.always", "tokens.on-use", "calls", "tokens.shell", "suggestion")
_SKILL_COLUMNS = (
    *("skill", "origin", "calls", "last"),
    *("tokens.always", "tokens.on-use", "tokens.shell", "suggestion", "why"),
)


class AuditReport:
    """`model_lists` are what each agent's model really got, at the last `check context`."""

    def __init__(
        self, inventory: Inventory, costs: CostModel, model_lists: Mapping[str, Measurement]
    ) -> None:
        self._inventory, self._costs, self._model_lists = inventory, costs, model_lists
        self._lang = costs.lang
        self._skills = sorted(map(_as_advised, inventory.skills), key=lambda row: -(row.tokens.entry or 0))
        self._placeable = [row for row in self._skills if row.instance.can_be_placed]

    def print_summary(self) -> None:
        lang = self._lang
        output.lines(self._conclusion())
        if costs := self._cost_lines():
            print_list("cost.title", costs, lang)
        print_list("context.title", self._other_figures(), lang)
        if paid := [row for row in self._placeable if row.instance.agents and row.placement == "global"]:
            output.heading(say(lang, "audit.costliest"), say(lang, "audit.costliest-note"))
            headers = [say(lang, key).upper() for key in _COSTLIEST_COLUMNS]
            output.table(headers, list(map(self._short_cells, paid[:_COSTLIEST_SHOWN])))
        print_list("audit.counts", self._totals(), lang)

    def markdown(self, evidence: Json) -> str:
        """Return the text of report.md. `evidence` is the content of evidence.json."""
        inventory = self._inventory
        agents = [self._agent_cells(name, agent) for name, agent in evidence["agents"].items()]
        skills = [self._skill_cells(row) for row in self._skills if row.instance.hash]
        plugins = [
            [
                each.id,
                *map(self._yes_or_no, (each.installed, each.enabled, each.id in evidence["cachedPlugins"])),
            ]
            for each in inventory.plugins
        ]
        switches = [
            f"{name}: {switch['skill']} = {switch['state']}"
            for name, agent in evidence["agents"].items()
            for switch in agent["switches"]
        ]
        broken = [row.instance for row in inventory.skills if not row.instance.hash]
        sections = [
            Section("cost.title", self._cost_lines()),
            Section("context.title", self._other_figures()),
            Section("audit.counts", self._totals()),
            Section("agents", headers=("agent", "version", "sessions", "span"), rows=agents),
            Section("skills", headers=_SKILL_COLUMNS, rows=skills),
            Section("plugins", headers=("plugin", "installed", "enabled", "cached"), rows=plugins),
            Section("servers", [server.id for server in inventory.mcps]),
            Section("switches", switches),
            Section("unhealthy", [f"{tilde(link.path)}: {link.health}" for link in broken]),
        ]
        return markdown(say(self._lang, "audit.title"), [" ".join(self._conclusion())], sections, self._lang)

    def _conclusion(self) -> list[str]:
        """Return the sentences that say how many skills got each suggestion."""
        skills, lang = self._placeable, self._lang
        if not skills:
            return [say(lang, "audit.empty")]
        sentences = [say(lang, "audit.conclusion", count=len(skills))]
        if on_demand := sum(row.placement == ON_DEMAND for row in skills):
            sentences.append(say(lang, "audit.on-demand", count=on_demand))
        skills = [row for row in skills if row.placement != ON_DEMAND]
        suggested = Counter(row.suggestion.decision for row in skills)
        if suggested["undecided"] < len(skills):
            counts = {place: suggested[place] for place in ("global", "project", "trigger")}
            sentences.append(say(lang, "audit.suggested", **counts))
        if in_place := sum(map(_is_suggested_to_stay, skills)):
            sentences.append(say(lang, "audit.in-place", count=in_place))
        if suggested["undecided"]:
            sentences.append(say(lang, "audit.undecided", count=suggested["undecided"]))
        return sentences

    def _cost_lines(self) -> list[str]:
        """Return what each agent pays in every conversation, and what the suggestions would make of that."""
        choices = {row.instance.id: self._costs.advice(row)[0] for row in self._placeable}
        return self._costs.lines(self._costs.compare(self._skills, choices, {}), "cost.suggested")

    def _other_figures(self) -> list[str]:
        """Return what each agent sent, what Claude counts, and how to measure if that is needed."""
        lines = [
            say(
                self._lang,
                "context.was" if each.out_of_date else "context.is",
                agent=title(agent),
                tokens=each.tokens,
                **{shown.value: each.counts[shown] for shown in Shown},
            )
            for agent, each in self._model_lists.items()
        ]
        if counted := self._inventory.startup_tokens.value:
            lines.append(say(self._lang, "context.counted", tokens=counted))
        if not self._model_lists or any(each.out_of_date for each in self._model_lists.values()):
            lines.append(say(self._lang, "context.measure", command=str(RunCheck("context"))))
        return lines

    def _totals(self) -> list[str]:
        figures = self._inventory.counts
        return [f"{say(self._lang, key)}: {self._with_label(*figure)}" for key, figure in figures.items()]

    def _agent_cells(self, name: str, agent: Json) -> list[str]:
        unavailable = say(self._lang, "unavailable")
        first, last = agent["first"], agent["last"]
        span = f"{_date(first)} - {_date(last)}" if first and last else unavailable
        return [name, agent["version"] or unavailable, self._with_label(**agent["sessions"]), span]

    def _short_cells(self, row: SkillRow) -> list[str]:
        calls = say(self._lang, "unknown") if row.calls.total is None else f"{row.calls.total:,}"
        return [row.name, f"{row.tokens.entry:,}", f"{row.tokens.content:,}", calls, *self._advice(row)[:2]]

    def _skill_cells(self, row: SkillRow) -> list[str]:
        return [
            row.name,
            f"{row.provenance.label} ({say(self._lang, row.provenance.confidence)})",
            self._with_label(row.calls.total, row.calls.total_label),
            self._with_label(row.calls.last and _date(row.calls.last), row.calls.last_label),
            self._with_label(row.tokens.entry, row.tokens.entry_label),
            self._with_label(row.tokens.content, row.tokens.other_label),
            *self._advice(row),
        ]

    def _advice(self, row: SkillRow) -> tuple[str, str, str]:
        """Return what a shell would save, the suggestion, and its reason."""
        lang, suggestion = self._lang, row.suggestion
        if not row.instance.can_be_placed:
            return "", say(lang, row.instance.management), ""
        key = "no-suggestion" if suggestion.decision == "undecided" else suggestion.decision
        choices = self._costs.present(row), Choice.of("trigger", (), row.triggers)
        now, behind_shell = (self._costs.tokens(row, choice) for choice in choices)
        return (
            describe_change(now, behind_shell, lang),
            say(lang, "stay" if _is_suggested_to_stay(row) else key),
            explain(row, suggestion.reason, lang),
        )

    def _with_label(self, value: int | str | None, measurement: str) -> str:
        """Return a value with how it was obtained, as in `12 (estimated)`."""
        figure = f"{value:,}" if isinstance(value, int) else value
        return (
            say(self._lang, "unavailable") if value is None else f"{figure} ({say(self._lang, measurement)})"
        )

    def _yes_or_no(self, value: bool | None) -> str:
        return say(self._lang, {True: "yes", False: "no", None: "unavailable"}[value])


def _date(iso_time: str) -> str:
    return iso_time.partition("T")[0]


def _as_advised(row: SkillRow) -> SkillRow:
    """Return the row with the suggestion to stay, if it would take a critical skill off the global list."""
    if row.critical and row.placement == "global" and row.suggestion.decision in NOT_GLOBAL:
        return row._replace(suggestion=Suggestion("critical", "global"))
    return row


def _is_suggested_to_stay(row: SkillRow) -> bool:
    has_same_projects = set(row.suggestion.projects) == set(map(tilde, row.projects))
    return row.suggestion.decision == row.placement and has_same_projects
