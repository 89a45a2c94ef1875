"""Makes odd input out of a sound sample."""

import json
from contextlib import suppress

_PIECES = (
    *(bytes([byte]) for byte in b"[]{}()\"'\\:#&*!|>%@`-=,.+?^$/~ \t\n\r\0\xff1a"),
    *(
        b"---\n",
        b"- ",
        b"a: ",
        b"&a ",
        b"*a",
        b"../",
        b"${",
        b"\\ud800",
        b"\xef\xbb\xbf",
        b"\xe2\x80\xa8",
        b"\xc2\x85",
    ),
    *(
        b"1e999",
        b"{9999}",
        b"[[:alpha:]]",
        b"a.",
        b"a@",
        b"/home/",
        b"# BEGIN skilld\n",
        b"<!-- END exobrain -->\n",
    ),
)
_VALUES = (
    None,
    True,
    0,
    -1,
    1.5,
    10**30,
    float("inf"),
    float("nan"),
    "",
    "\0",
    "\ud800",
    "../..",
    "/",
    "~x",
    "a" * 5000,
)
_VALUES += ([], [[]], [None], [1], ["a"], {}, {"a": {}}, {"a": None})


def mutate(dice, sample):
    if dice.random() < 0.6:
        with suppress(ValueError):
            return json.dumps(_reshaped(dice, json.loads(sample))).encode()
    data = bytearray(sample)
    for _ in range(dice.choice((1, 1, 2, 8))):
        start = dice.randint(0, len(data))
        end = min(len(data), start + dice.choice((0, 0, 1, 5, 50)))
        piece = dice.choice(
            (dice.choice(_PIECES), dice.choice(_PIECES), bytes(data[start:end]), dice.randbytes(2))
        )
        # A long run is what makes a parser quadratic, or overflows its stack.
        times = dice.choices((0, 1, 3, 300, 60_000 // max(1, len(piece))), (20, 60, 10, 7, 3))[0]
        data[start:end] = piece * times
    return bytes(data[: dice.randint(0, len(data))] if dice.random() < 0.05 else data)


def _reshaped(dice, value):
    """One part of a JSON value is replaced or dropped."""
    if not (value and isinstance(value, dict | list)) or dice.random() < 0.1:
        return dice.choice(_VALUES)
    keys = list(value) if isinstance(value, dict) else range(len(value))
    # Larger parts are chosen more often, or half of the inputs would only have another `version`.
    [key] = dice.choices(keys, [len(repr(value[each])) ** 0.5 for each in keys])
    if dice.random() < 0.1:
        del value[key]
    else:
        value[key] = _reshaped(dice, value[key])
    return value
