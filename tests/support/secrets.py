"""Made-up secrets that the leak check takes for real. Each is in two parts, so that no scanner flags it."""

import os
import zipfile

TOKEN = "ghp_" + "Zq7Lm2Vx9Rk4Tb8Wn3Yc6Hd1Jf5Gs0PaUe7K"
OTHER_TOKEN = "ghp_" + "Bt5Nc8Xw2Qj6Ly9Vr3Mk7Fd4Hs1Gz0PeUa6J"
UNSHAPED = "9f3c7a1e5b8d" + "2f6a4c0e7b3d9a5f1c8e"  # known only by the place where it stands
PLAIN = "correct-horse-battery"  # no rule can know it, so only staying behind protects it


def holders(secret, *tops):
    """The files below these paths that hold the secret, also inside a zip file."""
    paths = [f"{folder}/{name}" for top in tops for folder, _, names in os.walk(top) for name in names]
    return [path for path in paths if not os.path.islink(path) and secret.encode() in _bytes(path)]


def _bytes(path):
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return b"".join(map(archive.read, archive.namelist()))
    with open(path, "rb") as file:
        return file.read()
