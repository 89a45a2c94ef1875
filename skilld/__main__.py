"""Starts skilld. A shell's prompt and its Tab are answered from the stored verdict, if that stands."""

import os
import sys


def main() -> int:
    if "_ARGCOMPLETE" in os.environ:
        from skilld.base.completions import complete_from_store

        if complete_from_store():
            return 0
    elif sys.argv[1:] == ["status", "--short"] and (code := _print_stored_status()) is not None:
        return code
    from skilld import cli  # loading the engine is most of a quick command's time

    return cli.main()


def _print_stored_status() -> int | None:
    """Return the exit code, or None if the command has to run."""
    from skilld.base.verdict import standing_answers

    try:
        if not (answers := standing_answers()):
            return None
        if answers["line"]:
            os.write(1, f"{answers['line']}\n".encode())
    except KeyboardInterrupt:
        return 130
    except OSError:  # the command says what is wrong
        return None
    return answers["exit_code"]


if __name__ == "__main__":
    sys.exit(main())
