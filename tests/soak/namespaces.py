"""Runs a test again in a user namespace."""

import os
import subprocess
import sys

from tests.support.home import REPOSITORY, user_namespace

_ENVIRONMENT = dict(os.environ)


def is_in_namespace(request, tmp_path, *options):
    """Outside of one, this runs the whole test in a namespace with these options of `unshare`."""
    if "SOAK_NAMESPACE" in _ENVIRONMENT:
        return True
    pytest = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 'inner'}"]
    result = subprocess.run(
        [user_namespace()[0], "--user", *options, *pytest, request.node.nodeid],
        env={**_ENVIRONMENT, "SOAK_NAMESPACE": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        cwd=REPOSITORY,
        capture_output=True,
        text=True,
    )
    assert "1 passed" in result.stdout, result.stdout + result.stderr
    return False
