"""`weir` as users run it: in a process of its own."""

import json
import subprocess
import sys
from pathlib import Path

WEIR = str(Path(sys.executable).with_name("weir"))


def weir(*words, status=0, **options):
    done = subprocess.run([WEIR, *map(str, words)], capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == status, done.stderr
    return done


def events(text):
    return [json.loads(line) for line in text.splitlines()]
