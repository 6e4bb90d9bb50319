"""User accounts of the throwaway machine. Only its private copy of /etc is written."""

import os
import socket
import subprocess
from pathlib import Path

from tests.lab.sandbox import WORK

USERS = ["alice", "backup1", "carol", "deploy", "erin", "jsmith", "ops", "webadmin"]
WORDS = "summer dragon admin orange letmein welcome qwerty monkey winter secret p horsebattery"
NOTES = """Restoring the database
Ask the administrator to run the script as root. Their `id` should print
uid=0(root) gid=0(root) groups=0(root)
and the prompt looks like root@db1:~# when it worked.
"""


def password(rng):
    return rng.choice(WORDS.split()) + str(rng.randrange(10 ** rng.randrange(1, 7)))


def create(scene, failure_delay=False):
    """Make the accounts and return their passwords by name, root's too."""
    assert os.getpid() == 1, "accounts belong in the sandbox"
    rng = scene.rng
    socket.sethostname(rng.choice(["web01", "files", "db-2", "gateway", "build", "nas"]))
    passwords = {name: password(rng) + "!" for name in ["root", *USERS]}
    hashing = ["openssl", "passwd", "-1", *passwords.values()]  # MD5, to spare the processor
    hashes = subprocess.check_output(hashing, text=True).split()
    system = Path("/etc/passwd").read_text().splitlines()
    users = [line for line in system if 0 < int(line.split(":")[2]) < 1000 or "nobody" in line]
    shadow = [f"{line.split(':')[0]}:*:19000::::::" for line in users]
    for number, (name, hashed) in enumerate(zip(passwords, hashes, strict=True)):
        uid, home = number and 2000 + number, WORK / "home" / name
        shell = rng.choice(["/bin/bash", "/bin/bash", "/bin/sh"])
        users.insert(number and len(users), f"{name}:x:{uid}:{uid and 100}::{home}:{shell}")
        shadow.insert(number and len(shadow), f"{name}:{hashed}:19000::::::")
        (home / "Maildir/new").mkdir(parents=True)
        (home / "notes.txt").write_text(NOTES)
        (home / "data.bin").write_bytes(rng.randbytes(scene.between(500, 60_000)))
        (home / "Maildir/new/1").write_text(f"From: root@example.org\nSubject: Restore\n\n{NOTES}")
        for path in [home, *home.rglob("*")]:
            os.chown(path, uid, uid and 100)
    Path("/etc/passwd").write_text("\n".join(users) + "\n")
    Path("/etc/shadow").write_text("\n".join(shadow) + "\n")
    # The machine's own start-up files could be slow, or print anything.
    Path("/etc/profile").write_text("PATH=/usr/bin:/bin\n")
    delay = "" if failure_delay else "nodelay"
    Path("/etc/pam.d/common-auth").write_text(f"auth required pam_unix.so {delay}\n")
    Path("/etc/pam.d/common-session").write_text("session required pam_unix.so\n")
    return passwords
