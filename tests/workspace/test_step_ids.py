"""The ids of finished setup steps are stored, so the same inputs must give the same ids in every release."""

import json

from skilld.workspace.checkout import Checkout
from skilld.workspace.openclaw_jobs import jobs_of
from skilld.workspace.scopes import chain_of
from skilld.workspace.setup_steps import JOBS, SETTING, Need, step_id


def test_id_of_a_setting_is_stable():
    assert step_id(SETTING, Need("tools.deny", ("skill_workshop",))) == "setting:aa92d1f4ab9e"


def test_id_of_the_jobs_is_stable(tmp_path):
    job = {
        "name": "brief",
        "schedule": {"cron": "0 9 * * 1", "tz": "UTC", "stagger": "5m"},
        "payload": {"kind": "agent", "message": "Hello"},
        "delivery": {"mode": "announce", "channel": "chat", "to": 1},
        "failureAlert": {"channel": "chat", "to": "me", "cooldown": "1h"},
    }
    (tmp_path / "crons.json").write_text(json.dumps({"jobs": [job]}))
    checkout = Checkout(str(tmp_path.resolve()))
    assert step_id(JOBS, jobs_of(checkout, chain_of(checkout, ()))) == "jobs:3a4679be3d39"
