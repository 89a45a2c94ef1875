"""`--lang`, which the stages share: picks the language of a stage, and keeps it for the later ones."""

from skilld.slim.documents import SlimFolders
from skilld.slim.preferences import keep_language, profile_language
from skilld.system.paths import Places


def stage_language(places: Places, profile: str, chosen: str | None, *, keep: bool = True) -> str:
    """Return the `chosen` language, or else the profile's. With `keep`, a chosen one is remembered."""
    slim_folders = SlimFolders(places)
    if chosen and keep:
        keep_language(slim_folders, profile, chosen)
    return chosen or profile_language(slim_folders, profile)
