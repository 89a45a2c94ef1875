"""A process that makes many surveys reads a folder of links again only after it has changed."""

import os
import time
from unittest import mock

from skilld.base.paths import locate
from skilld.links.inputs import load_inputs
from skilld.links.store import Store
from skilld.links.surveying import take_survey


def test_a_folder_is_read_again_until_it_has_settled_and_after_a_change(home, monkeypatch):
    def survey():
        with mock.patch.object(os, "readlink", wraps=os.readlink) as readlink:
            pending = take_survey(load_inputs(store), store).pending
        return mock.call("deploy", dir_fd=mock.ANY) in readlink.call_args_list, len(pending)

    for name, value in home.env.items():
        monkeypatch.setenv(name, value)
    home.configure("host")
    home.skill("host/deploy")
    home.sync("--no-check")
    store, changed_ns = Store(locate()), home.claude.stat().st_ctime_ns
    with mock.patch.object(time, "time_ns", return_value=changed_ns):
        assert [survey(), survey()] == [(True, 0), (True, 0)]
    with mock.patch.object(time, "time_ns", return_value=changed_ns + 60 * 10**9):
        assert [survey(), survey()] == [(True, 0), (False, 0)]
        (home.claude / "deploy").unlink()
        home.link(home.claude / "deploy", home / "nowhere")
        assert survey() == (True, 1)
