"""What each agent was last seen to load, skill by skill."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from skilld.reconcile.survey import Survey
from skilld.system.statefile import StateFile, expect
from skilld.system.statefolder import StateFolder


class Proof(NamedTuple):
    program: str
    # Both by a source's path. The digest is that of the SKILL.md that was probed.
    seen: Mapping[str, str]  # -> digest
    missing: Mapping[str, tuple[str, str]]  # -> digest, reason
    premises: Mapping[str, str] = {}  # for each failure: a hash of what it depended on


Proofs = Mapping[str, Proof]  # by the key of the verdict


def digest_of(survey: Survey, path: str) -> str | None:
    reading = survey.readings.get(path)
    return reading.digest[:16] if reading else None


def proofs_file(folder: StateFolder) -> StateFile[Proofs]:
    return folder.file("proofs.json", {}, _decode, _encode)


def _encode(proofs: Proofs) -> dict[str, Any]:
    return {
        "proofs": {key: [proof.program, proof.seen, proof.missing] for key, proof in proofs.items()},
        "premises": {key: proof.premises for key, proof in proofs.items()},
    }


def _decode(content: dict[str, Any]) -> Proofs:
    return {
        key: Proof(
            expect(program, str),
            expect(seen, dict),
            {path: (str(digest), str(reason)) for path, (digest, reason) in missing.items()},
            expect(content.get("premises", {}).get(key, {}), dict),
        )
        for key, (program, seen, missing) in content["proofs"].items()
    }
