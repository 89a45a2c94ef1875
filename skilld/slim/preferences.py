"""Remembers the language that the user chose for a profile, so that the later stages keep it."""

from skilld.slim.documents import SlimFolders, read_document, write_document
from skilld.slim.formats import Preferences
from skilld.slim.language import LANGUAGES, locale_language


def profile_language(slim_folders: SlimFolders, profile: str) -> str:
    """Return the language that was last chosen for the profile, or else that of the locale."""
    preferences = read_document(slim_folders.preferences_file(profile), Preferences, "lang")
    return preferences["lang"] if preferences and preferences["lang"] in LANGUAGES else locale_language()


def keep_language(slim_folders: SlimFolders, profile: str, lang: str) -> None:
    preferences: Preferences = {"lang": lang}
    write_document(slim_folders.preferences_file(profile), preferences)
