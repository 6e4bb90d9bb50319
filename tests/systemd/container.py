"""A minimal Debian that boots real systemd, inside a lab host's network namespace and so with no way out."""

import fcntl
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
from contextlib import contextmanager
from pathlib import Path

from tests.conftest import require
from tests.lab.network import wait_until

REPOSITORY = Path(__file__).parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "weir-tests")
SUITES = {(3, 11): "bookworm", (3, 13): "trixie"}
"""The container borrows the libraries that are installed here, so its Python must be of the same version."""
PACKAGES = "systemd,systemd-sysv,dbus,python3-venv,nftables,iproute2"


def debian_root():
    """Made on first use, in about a minute, and kept."""
    suite = SUITES.get(sys.version_info[:2])
    require(suite, f"no Debian release has Python {sys.version_info[:2]}")
    root, draft = CACHE / suite, CACHE / "draft"
    if not root.exists():
        shutil.rmtree(draft, ignore_errors=True)
        # In a mount namespace of its own, so that no failure can leave /proc mounted in the folder.
        bootstrap = ["debootstrap", "--variant=minbase", f"--include={PACKAGES}", suite, draft]
        subprocess.run(["unshare", "--mount", *bootstrap], check=True, timeout=600)
        subprocess.run(["chroot", draft, "python3", "-m", "venv", "/opt/weir"], check=True)
        draft.rename(root)
    return root


class Container:
    def __init__(self, init):
        self.init = init
        self.root = Path(f"/proc/{init}/root")

    def command(self, script):
        environment = ["env", "-i", "PATH=/opt/weir/bin:/usr/sbin:/usr/bin", "HOME=/root", "LANG=C.UTF-8"]
        return ["nsenter", f"--target={self.init}", "--all", *environment, "sh", "-ec", script]

    def run(self, script, check=True, timeout=600):
        """Output and errors together."""
        done = subprocess.run(
            self.command(script), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=timeout
        )
        if check and done.returncode:
            raise RuntimeError(f"`{script}` exited with {done.returncode}: {done.stdout}\n{self.journal()}")
        return done

    def show(self, unit, name):
        return self.run(f"systemctl show --value -p {name} {unit}").stdout.strip()

    def journal(self):
        return self.run("journalctl --no-pager -n 60 -u 'weir*'", check=False).stdout

    def install_wheel(self, folder):
        """Build Weir as a release is built, and install that."""
        subprocess.run(
            [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=REPOSITORY, check=True
        )
        shutil.copy(next(folder.glob("*.whl")), self.root / "root")
        self.run("""
            pip install --quiet --no-index --no-deps /root/*.whl
            cd /opt/weir/lib/python*/site-packages
            echo /opt/libraries > libraries.pth
            touch -d @1 $(find sensor detector -name '*.py')  # or Numba would not use the kernels of the last run
        """)


@contextmanager
def booted(host, folder):
    """What it writes is thrown away, except compiled kernels, which are kept for the next run."""
    kernels = CACHE / "var-cache"
    kernels.mkdir(mode=0o755, parents=True, exist_ok=True)
    with open(CACHE / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # two containers would share the cache, and a control group
        mounts = [f"--bind-ro={sysconfig.get_path('purelib')}:/opt/libraries", f"--bind={kernels}:/var/cache"]
        with scratch_copy(debian_root(), folder) as root, boot(root, host, *mounts) as container:
            yield container


@contextmanager
def scratch_copy(original, folder):
    """An overlay in memory."""
    layers = folder / "layers"
    layers.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "weir-test", layers], check=True)
    try:
        for name in ("upper", "work", "root"):
            (layers / name).mkdir()
        options = f"lowerdir={original},upperdir={layers}/upper,workdir={layers}/work"
        subprocess.run(["mount", "-t", "overlay", "-o", options, "weir-test", layers / "root"], check=True)
        yield layers / "root"
    finally:
        subprocess.run(["umount", "--recursive", "--lazy", layers], check=True)


@contextmanager
def boot(root, host, *mounts):
    options = ["--register=no", "--keep-unit", "--console=pipe", "--link-journal=no", "--resolv-conf=off", "--quiet"]
    network = [f"--network-namespace-path={host.namespace}", "--capability=CAP_NET_ADMIN"]
    command = ["systemd-nspawn", f"--directory={root}", "--machine=weir-test", *options, *mounts, *network, "--boot"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as nspawn:
        try:
            wait_until(lambda: _init_of(nspawn), "systemd to start")
            container = Container(_init_of(nspawn))
            is_up = "systemctl is-system-running --wait | grep -qE 'running|degraded'"
            wait_until(lambda: container.run(is_up, check=False).returncode == 0, "the boot to end", 60)
            yield container
        finally:
            if init := _init_of(nspawn):
                os.kill(init, signal.SIGKILL)  # which ends all that is in the container
            else:
                nspawn.kill()


def _init_of(nspawn):
    for status in Path("/proc").glob("[0-9]*/stat"):
        try:
            pid, name, _, parent = status.read_text().split()[:4]
        except OSError:
            continue
        if (name, parent) == ("(systemd)", str(nspawn.pid)):
            return int(pid)
    return None
