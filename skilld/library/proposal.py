"""The earlier names of `operation`, for the modules that still import them."""

from skilld.library.operation import LibraryContext, combine, failed_part, journal_command, skipped_part
from skilld.library.operation import Operation as Proposal

__all__ = ["LibraryContext", "Proposal", "combine", "failed_part", "journal_command", "skipped_part"]
