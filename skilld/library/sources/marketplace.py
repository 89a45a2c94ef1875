"""Lists the skills and plugins that a Claude marketplace offers."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any

from skilld.agents.settings import items, table
from skilld.library.lockformat import Origin
from skilld.library.sources.offers import Offer, offers_in
from skilld.problems import SkilldError
from skilld.system.files import read_file
from skilld.system.paths import within
from skilld.text import decode

MANIFEST = ".claude-plugin/marketplace.json"


def github_url(repository: str) -> str:
    """Return the git URL for OWNER/REPO."""
    return f"https://github.com/{repository.removesuffix('.git')}.git"


def _invalid(origin: Origin, fault: str) -> SkilldError:
    return SkilldError(
        "bad-marketplace",
        origin.source,
        f"The marketplace in {origin.source} {fault}.",
        "Name one folder of it with --path.",
    )


def marketplace_offers(top: str, origin: Origin) -> Iterator[Offer]:
    """Yield the offers of the marketplace in the folder `top`. A plugin that lies elsewhere is one offer."""
    try:
        manifest = json.loads(decode(read_file(f"{top}/{MANIFEST}", 16 << 20)))
        json.dumps(manifest, ensure_ascii=False).encode()  # raises for a lone surrogate: no path has one
    except (ValueError, RecursionError) as failure:
        raise _invalid(origin, f"is not valid JSON: {failure}") from failure
    base = table(manifest, "metadata").get("pluginRoot") or ""
    for plugin in items(manifest, "plugins"):
        source = plugin.get("source") if isinstance(plugin, dict) else None
        if isinstance(source, str):
            folder = source if source.startswith(".") else f"{base or '.'}/{source}"
            yield from _local_plugin_offers(top, origin, plugin, folder)
        elif isinstance(source, dict):
            name = str(plugin.get("name"))
            yield Offer(
                name=name,
                description=str(plugin.get("description") or ""),
                folder=name,
                origin=_remote_plugin_origin(source, origin),
                plugin=name,
                unfetched=True,
            )


def _local_plugin_offers(top: str, origin: Origin, plugin: dict[str, Any], source: str) -> Iterator[Offer]:
    """Yield the skills of a plugin that lies inside the marketplace, in the folder `source`."""
    listed = plugin.get("skills")
    paths = [listed] if isinstance(listed, str) else items(plugin, "skills")
    if not paths:
        paths = ["skills" if os.path.isdir(f"{top}/{source}/skills".replace("\0", "")) else "."]
    for path in (os.path.normpath(os.path.join(source, str(path))) for path in paths):
        if "\0" in path or not within(os.path.realpath(os.path.join(top, path)), os.path.realpath(top)):
            raise _invalid(origin, f"has a path that leaves its folder, {path}")
        name = str(plugin.get("name"))
        if path == ".":
            yield from offers_in(top, origin, name, name)
        else:
            inside = origin._replace(path=os.path.join(origin.path, path))
            yield from offers_in(f"{top}/{path}", inside, os.path.basename(path), name)


def _remote_plugin_origin(source: dict[str, Any], marketplace: Origin) -> Origin:
    """Return the origin of a plugin that lies outside the marketplace's own folder.

    If skilld cannot install from there, the origin's `kind` is a phrase for the message that says so.
    """
    kind = source.get("source")
    url = str(source.get("url") or source.get("repo") or source.get("package") or "")
    if kind not in ("github", "url", "git-subdir"):
        return Origin(kind=f"the plugin source `{kind}`", source=url)
    if re.fullmatch(r"[\w.-]+/[\w.-]+", url):
        url = github_url(url)
    # Somebody else's list must not reach into this machine's files.
    if _is_local(url) and marketplace.kind != "folder" and not _is_local(marketplace.source):
        return Origin(kind="a local path in a remote marketplace", source=url)
    path = str(source.get("path") or "").removeprefix("./").strip("/")
    ref = source.get("sha") or source.get("ref")
    return Origin(kind="git", source=url, path=path, ref=str(ref) if ref else None)


def _is_local(url: str) -> bool:
    return not re.match(r"(?:https?|ssh|git)://|[\w.-]+@[\w.-]+:", url)
