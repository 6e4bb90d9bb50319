import bz2
import csv
import gzip
import lzma
import os
import random
import shlex
import struct
import subprocess
import threading
from shutil import which

import lz4.frame
import numpy as np
import pytest
from backports import zstd

from config.errors import WeirError
from config.sensor import SensorSettings
from sensor.capture.files import CaptureFiles
from sensor.packet import SECOND
from sensor.record import RECORD
from tests.conftest import require
from tests.sensor.decoding import START, numbered, pcap, pcapng, pcapng_block, read
from tests.sensor.replaying import records_of

COMPRESSORS = [gzip.compress, bz2.compress, lzma.compress, lz4.frame.compress, zstd.compress]


@pytest.fixture
def save(tmp_path):
    def save(content, name="capture"):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return save


@pytest.fixture
def stdin():
    """The writing end of a pipe to standard input."""
    saved, (output, source) = os.dup(0), os.pipe()
    os.dup2(output, 0)
    with open(source, "wb", buffering=0) as pipe:
        yield pipe
    os.dup2(saved, 0)
    os.close(saved)
    os.close(output)


def test_every_format_agrees_with_tshark(data):
    for row in csv.DictReader((data / "formats/expected.tsv").read_text().splitlines(), delimiter="\t"):
        if row["container"] == "snoop":
            continue
        decoded = read(data / "formats" / row["file"])
        flows = {(p, frozenset([f[:2], f[2:]])) for p, f in zip(decoded.column("proto"), decoded.flows(), strict=True)}
        found = [decoded.counts.get("packets", 0), *(sum(p == protocol for p, _ in flows) for protocol in (6, 17))]
        assert found == [int(row[name]) for name in ("packets", "tcp_innermost", "udp_innermost")], row["file"]
        assert len(decoded.packets) + decoded.counts.get("skipped_not_ip", 0) == found[0], row["file"]
        if len(decoded.packets) == found[0] and row["first_timestamp"] != "-":
            assert int(row["first_timestamp"].replace(".", "")) in decoded.column("time")[:2], row["file"]


def test_a_relic_is_refused_with_a_command_that_works(data, tmp_path):
    require(which("editcap"), "needs editcap")
    with pytest.raises(WeirError, match="Solaris snoop") as refusal:
        read(data / "formats/snoop-solaris.snoop")
    subprocess.run(shlex.split(str(refusal.value).split("with: ")[1]), cwd=tmp_path, check=True)
    assert read(tmp_path / "out.pcapng").counts["packets"] == 250


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"src,dest\n1,2\n", "is not a capture"),
        (gzip.compress(b"text", mtime=0), "is not a capture"),
        (b"\x1f\x8b" + bytes(50), "cannot be read"),
        (b"PK\3\4....", "zip archive"),
        (pcap(numbered([1]), link_type=7), "link type 7 .ARCNET"),
    ],
)
def test_what_cannot_be_read_is_a_one_line_error(save, content, message):
    with pytest.raises(WeirError, match=f"^[^\n]*{message}[^\n]*$"):
        read(save(content))


def test_an_unknown_link_type_is_refused_with_a_command_that_works(save, tmp_path):
    require(which("editcap"), "needs editcap")
    with pytest.raises(WeirError, match="link type 147") as refusal:
        read(save(pcap(numbered([5]), link_type=147), "odd link"))
    command = str(refusal.value).split("with: ")[1].replace(" N ", " 14 ")
    subprocess.run(shlex.split(command), cwd=tmp_path, check=True)
    assert read(tmp_path / "out.pcapng").column("src_port") == [5]


def test_a_missing_file_is_refused_before_any_is_read(save, tmp_path):
    with pytest.raises(WeirError, match="No such file"):
        CaptureFiles([str(save(pcap([]))), str(tmp_path / "absent")], SensorSettings())


@pytest.mark.parametrize("container", [pcap, pcapng])
def test_blocks_stay_intact_while_the_thread_reads_ahead(save, container):
    frames = numbered(range(20000), size=1000)
    path = save(container(frames))
    files = CaptureFiles([str(path)], SensorSettings())
    seen = []
    for data, packets, _ in files:
        threading.Event().wait(0.02)
        seen += zip(packets["src_port"].tolist(), data[packets["payload_start"]].tolist(), strict=True)
    assert seen == [(number, number % 251 + 1) for number in range(20000)]
    assert files.progress() == (path.stat().st_size,) * 2


@pytest.mark.parametrize("compress", [bytes, *COMPRESSORS])
def test_compression_is_found_by_content_in_files_and_pipes(save, stdin, compress):
    content = pcap(numbered(range(300)))
    packed = compress(content[:999]) + compress(content[999:])

    def dribble():
        for part in (packed[:1], packed[1:3], packed[3:]):
            stdin.write(part)
            threading.Event().wait(0.01)
        stdin.close()

    threading.Thread(target=dribble).start()
    assert read("-").meaning() == read(save(packed, "named.pcap")).meaning() == read(save(content)).meaning()


def test_a_slow_pipe_gives_its_packets_at_once_and_then_empty_blocks(stdin):
    stdin.write(pcap(numbered(range(3))))
    blocks = iter(CaptureFiles(["-"], SensorSettings()))
    assert len(next(block for block in blocks if len(block.packets)).packets) == 3
    assert len(next(blocks).packets) == 0
    stdin.close()
    assert not any(len(block.packets) for block in blocks)


@pytest.mark.parametrize("container", [pcap, pcapng])
@pytest.mark.parametrize("missing", [1, 100, 150])
def test_a_file_cut_off_gives_all_before_and_a_warning(save, warnings, container, missing):
    assert read(save(container(numbered(range(10)))[:-missing])).column("src_port") == list(range(9))
    assert len(warnings) == 1 and "cut off" in warnings[0]


@pytest.mark.parametrize("compress", [gzip.compress, lzma.compress, lz4.frame.compress, zstd.compress])
def test_a_compressed_file_cut_off_gives_all_before_and_a_warning(save, warnings, compress):
    chance = random.Random(0)
    packed = compress(pcap(frame[:42] + chance.randbytes(1000) for frame in numbered(range(3000), size=1000)))
    ports = read(save(packed[: len(packed) // 2])).column("src_port")
    assert ports == list(range(len(ports))) and len(ports) > 1350  # all but the compressor's last block
    assert len(warnings) == 1 and "cut off" in warnings[0]


@pytest.mark.parametrize("container", [pcap, pcapng])
@pytest.mark.parametrize("length", [b"\xff" * 4, struct.pack("<I", 500_000)])
def test_a_damaged_record_costs_only_itself(save, warnings, container, length):
    content = bytearray(container(numbered(range(10))))
    at = len(container(numbered(range(4)))) + (8 if container is pcap else 4)
    content[at : at + 4] = length
    assert read(save(content)).column("src_port") == [0, 1, 2, 3, 5, 6, 7, 8, 9]
    assert len(warnings) == 1 and "damaged" in warnings[0]


@pytest.mark.parametrize("container", [pcap, pcapng])
def test_files_joined_by_cat(save, warnings, container):
    assert read(save(container(numbered([1, 2])) + container(numbered([3])))).column("src_port") == [1, 2, 3]
    assert not warnings


def test_pcapng_clock_options_and_a_block_longer_than_the_buffer(save, warnings):
    options = struct.pack("<HHB3xHHq", 9, 1, 3, 14, 8, 100)
    content = pcapng([], options) + pcapng_block(10, bytes(5 << 20))
    content += pcapng(numbered([1]), options, start=1500)[len(pcapng([], options)) :]
    assert (read(save(content)).column("time"), warnings) == ([101_500_000_000], [])


def test_a_ring_of_files_is_read_in_time_order(save, tmp_path, warnings):
    for turn, name in enumerate(["cap9", "cap10", "cap11.gz", "cap0", "cap1"]):
        save(pcap(numbered([2 * turn, 2 * turn + 1]), start=START + turn * SECOND), name)
    save(b"notes", "README")
    assert read(tmp_path).column("src_port") == list(range(10))
    assert len(warnings) == 1 and "README" in warnings[0]
    assert read(*sorted(tmp_path.glob("cap*")), tmp_path / "cap0").column("src_port") == list(range(10))


def test_files_without_times_are_read_in_the_order_of_their_numbers(save, tmp_path):
    for number in (10, 9, 100):
        save(pcap(numbered([number]), start=0), f"cap{number}")
    assert read(tmp_path).column("src_port") == [9, 10, 100]


def test_files_that_overlap_in_time_are_interleaved(save, tmp_path):
    whole = read(save(pcap(numbered(range(15000), 600), step=1000), "whole"))
    parts = [save(pcap(numbered(range(n, 15000, 3), 600), 1, START + 1000 * n, 3000), f"tap{n}") for n in range(3)]
    assert read(*parts).meaning() == whole.meaning()


def test_a_split_capture_gives_the_records_of_the_whole(data, tmp_path):
    require(which("editcap"), "needs editcap")
    whole = data / "zeek/wikipedia.pcap"
    subprocess.run(["editcap", "-c", "9", whole, tmp_path / "part.pcapng"], check=True)
    names = [name for name in RECORD.names if name != "position"]  # in a block
    assert len(list(tmp_path.iterdir())) > 10
    assert np.array_equal(records_of(tmp_path)[names], records_of(whole)[names])


@pytest.mark.parametrize(
    ("name", "expression"),
    [
        ("zeek/wikipedia.pcap", "tcp"),
        ("zeek/wikipedia.pcap", "udp port 53 or ip6"),
        ("zeek/mixed-vlan-mpls.pcap", "tcp"),
        ("zeek/mixed-vlan-mpls.pcap", "vlan and tcp"),
        ("formats/link-raw-101.pcap", "udp"),
        ("formats/link-sll.pcap", "tcp[tcpflags] & tcp-syn != 0"),
        ("formats/link-null-http2.pcap", "greater 100"),
        ("formats/erspan-2-vxlan.pcap", "tcp"),
    ],
)
def test_a_filter_means_what_it_does_in_tcpdump(data, tmp_path, name, expression):
    require(which("tcpdump"), "needs tcpdump")
    tcpdump = subprocess.run(["tcpdump", "-r", data / name, "-w", "-", expression], capture_output=True, check=True)
    (tmp_path / "filtered").write_bytes(tcpdump.stdout)
    ours, theirs = read(data / name, filter=expression), read(tmp_path / "filtered")
    assert ours.meaning() == theirs.meaning()
    assert ours.counts["packets"] - ours.counts["skipped_filter"] == theirs.counts.get("packets", 0)


def test_a_bad_filter_is_named(libpcap, save):
    with pytest.raises(WeirError, match=r"'tcp prot 80' is not valid: .*syntax error"):
        read(save(pcap(numbered([1]))), filter="tcp prot 80")
