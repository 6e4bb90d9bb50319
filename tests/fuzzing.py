"""Seeded damage, for the tests with `fuzz` in their names."""

import os

EFFORT = int(os.environ.get("WEIR_FUZZ", 1))
"""Multiplies each test's number of inputs."""

_EXTREMES = [b"\0", b"\0\0", b"\xff", b"\xff\xff", b"\xff" * 4, b"\xff" * 8, b"\x7f\xf8" + bytes(6)]
_PROTOCOLS = [b"\x08\0", b"\x86\xdd", b"\x20\0", b"\x2c", b"\x2f", b"\4"]


def mutate(content, chance, reach=1 << 30):
    """Overwrite, repeat or cut off a few places within `reach` of the start."""
    content = bytearray(content)
    for _ in range(chance.randrange(1, 5)):
        at, how = chance.randrange(min(len(content), reach) + 1), chance.random()
        patch = chance.choice(_EXTREMES + _PROTOCOLS) if how < 0.4 else chance.randbytes(chance.randrange(1, 3))
        if how < 0.85:
            content[at : at + len(patch)] = patch
        elif how < 0.95:
            content[at:at] = content[chance.randrange(at + 1) : at]
        else:
            del content[at:]
    return bytes(content)
