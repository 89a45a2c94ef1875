"""Starts a process that works in a skill."""

import subprocess


def work_in(home, folder, **streams):
    """Return a process with this working folder, which ends with the test at the latest."""
    process = subprocess.Popen(["sleep", "600"], cwd=folder, env=home.env, **streams)
    home.processes.append(process)
    return process


def stop(process):
    process.kill()
    process.wait()
