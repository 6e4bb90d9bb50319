"""Run a function as the first process of a throwaway machine.

It gets its own network (no link to anywhere), processes, accounts and /etc. Whatever it starts
dies with it, and it is killed when its time is up or its parent goes.
"""

import os
import pickle
import select
import signal
import socket
import subprocess
import traceback
from pathlib import Path

from tests.lab.network import CLONE_NEWNET, system_call

CLONE_NEWNS, CLONE_NEWUTS, CLONE_NEWIPC, CLONE_NEWPID = 0x20000, 0x4000000, 0x8000000, 0x20000000
PR_SET_PDEATHSIG = 1
TIME_LIMIT = 240
WORK = Path("/run/lab")
MOUNTS = f"""
mount --make-rprivate /
mount -t proc proc /proc
for folder in /run /var/log /var/lib/nginx /var/lib/dovecot; do
    mount -t tmpfs -o mode=755 lab $folder
done
mkdir -p {WORK}/home/root /run/etc/upper /run/etc/work /run/sshd /run/vsftpd/empty /var/log/nginx
mount -t overlay -o lowerdir=/etc,upperdir=/run/etc/upper,workdir=/run/etc/work lab /etc
"""


def _furnish():
    os.environ.clear()  # Shells are recorded, so they must not know the caller's secrets.
    os.environ.update(PATH="/usr/sbin:/usr/bin:/sbin:/bin", HOME=f"{WORK}/home/root", TERM="xterm")
    os.umask(0o022)
    subprocess.run(["sh", "-ec", MOUNTS], check=True)
    socket.sethostname("localhost")
    Path("/etc/nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files\n")
    os.chdir(WORK)


def _be_first_process(function, pipe):
    try:
        system_call("prctl", PR_SET_PDEATHSIG, signal.SIGKILL)
        _furnish()
        outcome = function()
    except BaseException:
        outcome = RuntimeError(traceback.format_exc(limit=-4))
    try:
        pickle.dump(outcome, pipe)
        pipe.close()
    finally:
        os._exit(0)


def run_isolated(function):
    """Return what `function` returns. The calling process can do this once, and never fork again."""
    system_call("prctl", PR_SET_PDEATHSIG, signal.SIGKILL)
    system_call("unshare", CLONE_NEWNET | CLONE_NEWNS | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWPID)
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        _be_first_process(function, os.fdopen(writing, "wb"))
    os.close(writing)
    try:
        if not select.select([reading], [], [], TIME_LIMIT)[0]:
            raise RuntimeError(f"still running after {TIME_LIMIT} s")
        with os.fdopen(reading, "rb") as pipe:
            outcome = pickle.load(pipe)
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
    if isinstance(outcome, RuntimeError):
        raise outcome
    return outcome
