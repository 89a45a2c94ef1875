"""Works out where a copied skill came from, which version it started as, and what the user has edited."""

import difflib
import hashlib
import os
import re
import stat
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from skilld.base import trees
from skilld.base.addresses import without_credentials
from skilld.base.files import read_file
from skilld.base.git.commands import git_output
from skilld.base.paths import path_and_parents, real_path, tilde
from skilld.base.problems import Problem, SkilldError, error
from skilld.base.text import decode
from skilld.library.fetching.address import parse_address
from skilld.library.fetching.extracting import write_skill
from skilld.library.fetching.fetcher import FetchedSkill, Fetcher
from skilld.library.fetching.git_tree import FolderVersion, Remote
from skilld.library.fetching.site import SITE
from skilld.library.merging import take_entry
from skilld.operations.operation import LibraryContext
from skilld.skills import FETCHED_MARK, MOST_SKILL_FILE_BYTES, SKILL_FILE, Source
from skilld.skills.installers import (
    OPENSKILLS_FILE,
    InstallerRecords,
    home_lock_files,
    project_lock_file,
    record_of_gh,
)
from skilld.skills.line_ends import CRLF, LF, MOST_TEXT_BYTES, converted
from skilld.skills.lock_file import LockFileEntry, Origin
from skilld.skills.tree import NOISE, digest_at, identities_at, read_tree

ORIGIN_RECORDS = (".git", OPENSKILLS_FILE)  # not adopted, once the lock file has the origin
_INSTALLER_MARKS = (*ORIGIN_RECORDS, ".claude-plugin", ".codex-plugin", ".clawhub", ".clawdhub", FETCHED_MARK)
_CLONE_TIMEOUT = 60.0


def adopted_origin(
    context: LibraryContext, name: str, folder: str, paths: Sequence[str]
) -> LockFileEntry | None:
    """Return the lock file's entry for the skill in `folder`, if its origin is known.

    `paths` are the places where agents see it or a copy of it.
    """
    if context.library.origins.failure:
        return None
    with suppress(SkilldError, OSError):
        if os.path.lexists(f"{folder}/.git"):
            return _from_clone(context, folder)
        for record in _records(name, folder, paths):
            if entry := _from_record(record, folder):
                return entry
    return None


def project_origin(top: str, source: Source) -> LockFileEntry | None:
    """Return the entry for a project's skill that the npm package `skills` has installed."""
    names = (source.name, os.path.basename(source.path))
    record = next(InstallerRecords().listed(names, [project_lock_file(top)]), None)
    with suppress(SkilldError, OSError):
        return _from_record(record, source.real) if record else None
    return None


def npm_lock_file_problem(top: str) -> Problem | None:
    """Return a problem if the project has a lock file of the npm package `skills` that cannot be read."""
    path = project_lock_file(top)
    if not os.path.lexists(path) or isinstance(InstallerRecords().read(path).get("skills"), dict):
        return None
    message = f"{tilde(path)} is not valid, so the origins in it are not known."
    return error("lock-invalid", path, message, "Fix it, or restore it from git.")


def is_another_installers(name: str, folder: str) -> bool:
    """Tell whether a folder has the marks of git, a plugin or another installer, or is in one's records."""
    if any(os.path.lexists(f"{folder}/{mark}") for mark in _INSTALLER_MARKS):
        return True
    return InstallerRecords().is_skillshares(folder) or any(_records(name, folder, [folder]))


def _from_clone(context: LibraryContext, folder: str) -> LockFileEntry | None:
    """Return the last commit that the clone shares with its remote. Whatever differs from it is an edit."""

    def ask(*arguments: str) -> str:
        return git_output(folder, "--git-dir=.git", *arguments) or ""

    branch = ask("symbolic-ref", "--short", "HEAD")
    tracked_remote = ask("config", f"branch.{branch}.remote")
    if tracked_remote in ("", "."):  # it tracks nothing, or a local branch
        remote, ref = "origin", None
    else:
        remote, ref = tracked_remote, ask("config", f"branch.{branch}.merge").removeprefix("refs/heads/")
    if not (url := ask("config", f"remote.{remote}.url")):
        return None
    names = filter(None, (ref, "HEAD", branch))
    commit = next(
        filter(None, (ask("merge-base", "HEAD", f"refs/remotes/{remote}/{name}") for name in names)), None
    )
    if ask("symbolic-ref", f"refs/remotes/{remote}/HEAD") == f"refs/remotes/{remote}/{ref}":
        ref = None  # the default branch
    origin = Origin(kind="git", source=without_credentials(url), ref=ref or None, commit=commit)
    if commit is None:
        return unverified(origin, folder, ask("rev-parse", "HEAD^{tree}"))
    tree = Remote(context.new_folder(), folder, _CLONE_TIMEOUT).tree(commit)
    write_skill(tree, "", installed := context.new_folder("skill"), str(origin))
    return LockFileEntry.of(origin, installed)


def _records(name: str, folder: str, paths: Sequence[str]) -> list[dict[str, Any]]:
    """Return what other installers have recorded about a skill that agents see at these paths."""
    projects = (os.path.normpath(f"{path}/../../..") for path in paths)  # above .agents/skills/NAME
    lock_files = (*map(project_lock_file, projects), *home_lock_files())
    records = list(InstallerRecords().about(folder, (name, *map(os.path.basename, paths)), lock_files))
    if noted := record_of_gh(folder):
        # That is about this copy, unless an author published it, and another installer fetched that.
        repository = "/".join(noted["sourceUrl"].split("/")[3:])
        same = [record for record in records if record.get("source") == repository]
        # A project's copy has a note of its own, but shares the user's lock file.
        own = [each for each in same if noted["skillFolderHash"] in ("", each.get("skillFolderHash"))]
        if same or not records:
            return [{**noted, **own[0]} if own else noted]
    return records


def _from_record(record: dict[str, Any], folder: str) -> LockFileEntry | None:
    """Return the entry for a record. No such record has the commit, so the entry has ids to find it by."""

    def text(*keys: str) -> str:
        return next((record[key] for key in keys if isinstance(record.get(key), str) and record[key]), "")

    if text("sourceType") == "well-known":
        site = parse_address(text("sourceBaseUrl", "sourceUrl")).origin.source.partition("/.well-known/")[0]
        return unverified(Origin(SITE, without_credentials(site), os.path.basename(folder)), folder, "")
    source = text("sourceUrl", "repoUrl", "localPath", "source")
    if not source or text("sourceType") not in ("github", "gitlab", "git", "local"):
        return None
    address = parse_address(source)
    if text("sourceType") != "local" and address.origin.kind == "folder":
        address = parse_address(source, ref="HEAD")  # a repository on this machine
    path = text("skillPath", "subpath").removesuffix(SKILL_FILE).removeprefix("./").strip("/")
    origin = address.origin._replace(
        source=without_credentials(address.origin.source), path=path or address.origin.path
    )
    if origin.kind == "git":
        origin = origin._replace(
            ref=text("pinnedRef", "ref") or (None if origin.ref == "HEAD" else origin.ref)
        )
    return unverified(origin, folder, text("skillFolderHash"))._replace(pinned=bool(text("pinnedRef")))


def unverified(origin: Origin, folder: str, recorded_id: str) -> LockFileEntry:
    """Return the entry for a folder that may have been edited since it came from its origin."""
    files = read_tree(folder).all_but((*NOISE, *ORIGIN_RECORDS)).files
    # git may have converted its line ends since.
    ids = (_folder_id(folder, files), recorded_id, *(_folder_id(folder, files, end) for end in (LF, CRLF)))
    entry = LockFileEntry.of(origin, folder, without=ORIGIN_RECORDS)
    return entry._replace(folder_ids=tuple(dict.fromkeys(filter(None, ids))))


def _folder_id(top: str, files: Mapping[str, os.stat_result], end: bytes = b"") -> str:
    """Return the tree id of a folder that has these files and links, which are given by relative paths.

    With `end`, it is the id that the folder would have with that end on each line.
    """
    # By folder, and then by the key that git sorts by.
    rows: dict[str, dict[bytes, bytes]] = defaultdict(dict)
    for path, status in files.items():
        folder, name = os.path.split(path)
        rows[folder][os.fsencode(name)] = _file_row(f"{top}/{path}", status, end)
    while deepest := max(rows, key=len, default=""):
        folder, name = os.path.split(deepest)
        rows[folder][os.fsencode(f"{name}/")] = _row("40000", name, _tree_id(rows.pop(deepest)))
    return _tree_id(rows[""]).hex()


def _file_row(path: str, status: os.stat_result, end: bytes) -> bytes:
    name = os.path.basename(path)
    if stat.S_ISLNK(status.st_mode):
        text = os.fsencode(os.readlink(path))
        return _row("120000", name, _hasher("blob", len(text), text).digest())
    with open(path, "rb") as file:
        if end and status.st_size <= MOST_TEXT_BYTES:
            text = converted(file.read(), end)
            blob_id = _hasher("blob", len(text), text).digest()
        else:
            blob_id = hashlib.file_digest(file, lambda: _hasher("blob", status.st_size)).digest()
    return _row("100755" if status.st_mode & stat.S_IXUSR else "100644", name, blob_id)


def _row(mode: str, name: str, object_id: bytes) -> bytes:
    return os.fsencode(f"{mode} {name}\0") + object_id


def _tree_id(rows: Mapping[bytes, bytes]) -> bytes:
    listing = b"".join(row for _, row in sorted(rows.items()))
    return _hasher("tree", len(listing), listing).digest()


def _hasher(kind: str, size: int, content: bytes = b"") -> "hashlib._Hash":
    return hashlib.sha1(f"{kind} {size}\0".encode() + content, usedforsecurity=False)


LEAST_SIMILARITY = 0.5  # the share of lines that a SKILL.md must keep to be the same, as for a rename in git
# Patterns for the names that a copy may lack through no wish of the user's. The npm package `skills` copies
# no metadata.json, and its early releases left out more.
OMITTED_FROM_ANY_COPY = r"metadata\.json"
OMITTED_BY_INSTALLERS = r"metadata\.json|README\.md|_.*"
_MOST_COMPARED_VERSIONS = 300
_MOST_COMPARED_BYTES = 1 << 20
_KEYS_OF_GH = re.compile(r"(?m)^ +(?:github-(?:repo|owner|ref|sha|tree-sha|path|pinned)|local-path): .*\n")
_PARTS = re.compile(r"(?s)(\s*---[ \t\r]*\n)(.*?\n)(---[ \t]*[\r\n]*)(.*)")


def similarity(mine: bytes, original: bytes) -> float:
    """Return the share of lines that two SKILL.md have in common."""
    lines = _telling_lines(without_changes_of_gh(mine, original))
    return difflib.SequenceMatcher(None, lines, _telling_lines(original)).ratio()


def _telling_lines(data: bytes) -> list[str]:
    """Return the lines of a SKILL.md, without those that any skill of its name would have."""
    lines = (line.strip() for line in decode(data).split("\n"))
    return [line for line in lines if line not in ("", "---") and not line.startswith("name:")]


def looks_like_copy(folder: str, original: str) -> bool:
    """Tell whether one skill has so much of another's text that it must have been copied."""
    with suppress(OSError):
        mine, theirs = (
            read_file(f"{each}/{SKILL_FILE}", MOST_SKILL_FILE_BYTES) for each in (folder, original)
        )
        return similarity(mine, theirs) >= LEAST_SIMILARITY
    return False


def find_base(
    fetcher: Fetcher, entry: LockFileEntry, folder: str | None, later_path: str | None = None
) -> FetchedSkill | None:
    """Return a skill as it was before any edit, if its source has a history that shows it.

    That is the version with one of the entry's ids, or else the one that is nearest to the skill's `folder`.
    It may lie at the entry's path, at `later_path`, or where the skill lay before a move.
    """
    origin = entry.origin
    if origin.kind != "git":
        return None
    remote = fetcher.remote(origin.source)
    versions = remote.versions(origin.ref, [origin.path, *([] if later_path is None else [later_path])])
    exact = next((each for each in versions if each.id in entry.folder_ids), None)
    if not (version := exact or (folder and _nearest(remote, versions[:_MOST_COMPARED_VERSIONS], folder))):
        return None
    base = fetcher.take(origin._replace(path=version.path, commit=version.commit))
    if exact or (folder and looks_like_copy(folder, base.folder)):
        return base._replace(entry=base.entry._replace(pinned=entry.pinned))
    return None


def _nearest(remote: Remote, versions: Sequence[FolderVersion], folder: str) -> FolderVersion | None:
    """Return the version from which the fewest changed lines lead to the folder."""
    listings = {version: remote.files_of(version) for version in versions}
    listings = {version: files for version, files in listings.items() if SKILL_FILE in files}
    present = read_tree(folder).hashed().files
    # A file that is the same in every version cannot tell them apart, and so need not be downloaded.
    mine = {
        name: _lines(read_file(f"{folder}/{name}"))
        for name, status in present.items()
        if stat.S_ISREG(status.st_mode)
        and status.st_size <= _MOST_COMPARED_BYTES
        and len({files.get(name) for files in listings.values()}) > 1
    }
    wanted = list({(name, files[name]) for files in listings.values() for name in mine if name in files})
    texts = map(_lines, remote.read_files([file for _, file in wanted]))
    changed: dict[tuple[str, str | None], int] = {(name, None): lines.total() for name, lines in mine.items()}
    for (name, file), lines in zip(wanted, texts, strict=True):
        changed[name, file] = (lines - mine[name]).total() + (mine[name] - lines).total()

    def distance(version: FolderVersion) -> int:
        files = listings[version]
        # A missing file counts as one line, as people often copy only a part of a skill.
        return sum(changed[name, files.get(name)] for name in mine) + len(files.keys() - present.keys())

    # Of two that are as near, the older is safer: it shows a conflict, where the newer would hide a change.
    return min(reversed(listings), key=distance, default=None)


def _lines(data: bytes) -> Counter[bytes]:
    return Counter(data.splitlines())


def without_copying_changes(context: LibraryContext, folder: str, original: str, omitted: str) -> str:
    """Return a skill with only the user's edits: a scratch folder, or its own if copying has changed nothing.

    Installers leave out the names that match `omitted`, follow links, drop execute bits and rewrite SKILL.md.
    """
    mine, theirs = identities_at(folder), identities_at(original)
    has_modes = any(each.startswith("script ") for each in mine.values())
    trees.copy(folder, draft := context.new_folder("skill"))
    for name, identity in theirs.items():
        path, own = f"{draft}/{name}", mine.get(name, "")
        if any(os.path.islink(draft + step) for step in path_and_parents(f"/{name}")):
            continue  # nothing is ever written through a link
        was_followed = identity.startswith("link ") and _stands_for_link(path, f"{original}/{name}")
        if was_followed or _was_omitted(folder, name, omitted):
            take_entry(original, draft, name)
        elif own.startswith("file ") and identity.startswith("script ") and not has_modes:
            os.chmod(path, stat.S_IMODE(os.stat(f"{original}/{name}").st_mode))
        if os.path.basename(name) == SKILL_FILE and own.startswith("file ") and identity.startswith("file "):
            text = without_changes_of_gh(read_file(path), read_file(f"{original}/{name}"))
            os.replace(context.new_file(text, stat.S_IMODE(os.stat(path).st_mode)), path)
    return folder if identities_at(draft) == mine else draft


def _was_omitted(folder: str, name: str, omitted: str) -> bool:
    """Tell whether a file is missing for its own name or a folder's, and not because its folder is gone."""
    missing = [step for step in path_and_parents(f"/{name}") if not os.path.lexists(folder + step)]
    if not missing or not os.path.isdir(os.path.dirname(folder + missing[-1])):
        return False
    return re.fullmatch(omitted, os.path.basename(missing[-1])) is not None


def _stands_for_link(path: str, link: str) -> bool:
    """Tell whether an entry is a copy of what a link leads to, or a file that has the link's text."""
    with suppress(OSError):
        is_text = os.path.isfile(path) and read_file(path, 4096) == os.fsencode(os.readlink(link))
        return is_text or digest_at(path) == digest_at(real_path(link))
    return False


def without_changes_of_gh(mine: bytes, original: bytes) -> bytes:
    """Return a SKILL.md from `gh skill` in the original's layout, with whatever the user has changed.

    `gh skill` adds keys to `metadata`, writes the frontmatter anew, and trims the body.
    """
    own, other = (_PARTS.fullmatch(each.decode(errors="surrogateescape")) for each in (mine, original))
    if not (own and other) or _KEYS_OF_GH.findall(own[2]) in ([], _KEYS_OF_GH.findall(other[2])):
        return mine
    fields, old_fields = _fields(_KEYS_OF_GH.sub("", own[2])), _fields(other[2])
    if "metadata" not in old_fields and fields.get("metadata") == "metadata:\n":
        del fields["metadata"]
    kept = {
        key: text if not key or _scalars(_KEYS_OF_GH.sub("", text)) == _scalars(fields[key]) else fields[key]
        for key, text in old_fields.items()
        if not key or key in fields
    }
    added = (text for key, text in fields.items() if key not in kept)
    body = own[4] if other[4].endswith("\n") else own[4].removesuffix("\n")
    return "".join((other[1], *kept.values(), *added, other[3], body)).encode(errors="surrogateescape")


def _fields(block: str) -> dict[str, str]:
    """Return the lines of each field by its key. Those before the first field have the empty key."""
    comments, *fields = re.split(r"(?m)^(?=[^\s#-])", block)
    return {"": comments} | {text.partition(":")[0].strip("\"' "): text for text in fields}


def _scalars(field: str) -> list[str]:
    """Return the values in a field's lines, in a form that stays the same when they are written anew."""
    import yaml  # slow to import

    def plain(value: str) -> str:
        with suppress(ValueError):
            return str(float(value))
        spellings = {"True": "true", "False": "false", "~": "", "null": ""}
        return spellings.get(value, value.removesuffix("T00:00:00Z"))

    try:
        events = [each for each in yaml.parse(field, yaml.BaseLoader) if isinstance(each, yaml.ScalarEvent)]
    except (yaml.YAMLError, ValueError):
        return [field]
    return sorted(filter(None, (plain(each.value.strip()) for each in events)))
