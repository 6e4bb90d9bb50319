"""`weir install`"""

import logging
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from argparse import ArgumentParser, Namespace
from pathlib import Path

from msgspec import json

from config.errors import WeirError
from config.places import SERVICE_CONFIG
from config.reference import commented_file
from config.settings import Settings
from console import options

log = logging.getLogger("weir")

SHIPPED_PROGRAM = "/opt/weir/bin/weir"
LIBRARY = Path("/usr/local/lib")
"""systemd reads it, and leaves /etc/systemd to the operator's own changes."""

_HIDDEN = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")
_CONSOLE = Path(__file__).parent.parent


def add_arguments(parser: ArgumentParser) -> None:
    options.add_interfaces(parser)


def run(arguments: Namespace, settings: Settings) -> None:
    if os.geteuid() != 0:
        raise WeirError("only root can install the service; run it with sudo")
    if not shutil.which("systemd-sysusers"):
        raise WeirError("this host has no systemd; `weir run` runs every stage without it")
    program = Path(sysconfig.get_path("scripts"), "weir")
    for needed in (program, Path(sys.executable), _CONSOLE):
        check_reachable(needed)
    interfaces = getattr(arguments, "sensor.interfaces") or []
    for path, text in shipped_files(program).items():
        _write(path, text)
    _system("systemd-sysusers", "weir.conf")
    _system("systemd-tmpfiles", "--create", "weir.conf")
    log.info("Installed the units in %s.", LIBRARY / "systemd/system")
    _configure(interfaces)
    if Path("/run/systemd/system").is_dir():
        _system("systemctl", "daemon-reload")
    log.info("Start Weir with `systemctl enable --now weir.target`; after an upgrade, `systemctl restart weir.target`.")


def shipped_files(program: Path) -> dict[Path, str]:
    """The files of systemd/, by where they go."""
    folder = _CONSOLE / "systemd"
    if not folder.is_dir():  # a clone, not a wheel
        folder = _CONSOLE.parent / "systemd"
    files = {
        LIBRARY / f"{kind}.d/weir.conf": (folder / f"weir.{kind}").read_text() for kind in ("sysusers", "tmpfiles")
    }
    for pattern in ("*.target", "*.service", "*.d/*.conf"):
        for path in folder.glob(pattern):
            text = path.read_text().replace(SHIPPED_PROGRAM, str(program))
            files[LIBRARY / "systemd/system" / path.relative_to(folder)] = text
    return files


def check_reachable(path: Path) -> None:
    """The units run without privilege, and see no home or temporary folder."""
    remedy = "install Weir with the system's Python in /opt/weir, under umask 022"
    if not re.fullmatch(r"[\w/.+@-]+", str(path)):
        raise WeirError(f"a unit cannot name {path}; {remedy}")
    for way in (path, path.resolve()):
        if any(way.is_relative_to(hidden) for hidden in _HIDDEN):
            raise WeirError(f"the service cannot see {way}; {remedy}")
        for step in (way, *way.parents):
            if not step.stat().st_mode & 0o001:
                raise WeirError(f"the service's users may not use {step}; {remedy}")


def _configure(interfaces: list[str]) -> None:
    line = f"interfaces = {json.encode(interfaces).decode()}"
    if os.path.lexists(SERVICE_CONFIG):
        log.info("Kept %s as it is.", SERVICE_CONFIG)
        if interfaces:
            log.warning("-i changes no existing configuration; see that it has %s under [sensor]", line)
        return
    text = commented_file(Settings)
    _write(SERVICE_CONFIG, text.replace("# interfaces = []", line) if interfaces else text, mode=0o640)
    log.info("Wrote %s.%s", SERVICE_CONFIG, "" if interfaces else " Name the span's interface there, under [sensor].")


def _write(path: Path, text: str, mode: int = 0o644) -> None:
    umask = os.umask(0o022)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(mode)
    finally:
        os.umask(umask)


def _system(*command: str) -> None:
    done = subprocess.run(command, capture_output=True, errors="replace")
    if done.returncode:
        raise WeirError(f"`{' '.join(command)}` failed: {' '.join(done.stderr.split())}")
