"""Wireshark's reading of a capture, as an independent judge in tests."""

import shutil
import subprocess

from tests.conftest import require

COLUMNS = {"source": "_ws.col.Source", "destination": "_ws.col.Destination"}
CHECKSUMS = [f"-o{protocol}.check_checksum:TRUE" for protocol in ("ip", "tcp", "udp")]


def fields(path, display_filter, *names):
    """One tuple of the named fields for each packet that matches."""
    require(shutil.which("tshark"), "install tshark")
    wanted = [f"-e{COLUMNS.get(name, name)}" for name in names]
    command = ["tshark", "-nr", path, *CHECKSUMS, "-Y", display_filter, "-Tfields", *wanted]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [tuple(line.split("\t")) for line in output.splitlines()]
