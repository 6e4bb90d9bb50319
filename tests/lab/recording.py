"""Turn scenarios into labelled files, many at a time."""

import multiprocessing
import random
import resource
import zlib
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import wait
from pathlib import Path

from tests.lab.captures import edits
from tests.lab.captures.capture import SECOND, Capture
from tests.lab.catalogue import CLASSES, NORMAL, scenarios
from tests.lab.evidence import check_label
from tests.lab.network import Network
from tests.lab.sandbox import WORK, run_isolated
from tests.lab.scene import Cast, Scene

EPOCH = 1_767_225_600 * SECOND  # 2026-01-01 00:00 UTC: files start at a seeded time of this day
LARGEST_FILE = 30_000_000
RETRY_JOBS = 6


@dataclass(frozen=True)
class Take:
    """One seeded recording of one scenario."""

    name: str
    variant: int
    seed: int
    folder: Path


def _play(scenario, rng, version, variant):
    if scenario.written:
        cast = Cast(rng, version, variant)
        return cast, Capture.from_frames(scenario.play(cast))
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    scene = Scene(rng, version, variant, Network())  # The sandbox takes the network with it.
    with scene.client.capture(WORK / "raw.pcap"):
        scenario.play(scene)
    return scene, Capture.read(WORK / "raw.pcap").in_order()


def _versions(scenario, capture, rng, turn):
    """The recording itself and its twins, by the suffix of their file names."""
    base = capture if scenario.written else edits.distant(capture, rng)
    yield "", base
    if scenario.slow:
        yield "-slow", scenario.slow(base, rng)
    if scenario.damage:
        damage = scenario.damage[turn % len(scenario.damage)]
        if len(damaged := damage(base, rng)) > 10:
            yield "-" + damage.__name__.replace("_", "-"), damaged


def _record(take):
    scenario = scenarios()[take.name]
    rng = random.Random(f"{take.seed}/{take.name}/{take.variant}")
    # Offsets keep the address family from going hand in hand with a scenario's other choices.
    mixed = zlib.crc32(f"{take.seed}/{take.name}".encode())
    version = 6 if scenario.ipv6 and (mixed + take.variant) % 3 == 0 else 4
    cast, capture = _play(scenario, rng, version, take.variant)
    if scenario.pace:
        capture = scenario.pace(capture, rng)
    assert capture.size <= LARGEST_FILE, f"{capture.size} bytes is too large"
    check_label(capture, scenario.attack, cast.attackers, cast.victims)

    hostile = scenario.attack != NORMAL
    label = {
        "class": CLASSES[scenario.attack],
        "attack": scenario.attack,
        "attacker_ips": ",".join(cast.attackers) if hostile else "",
        "victim_ips": ",".join(cast.victims) if hostile else "",
        "source_repo": f"lab/{take.name}",
        "client_ip": cast.client_ip,
        "server_ip": cast.server_ip,
        "resident": "" if hostile else scenario.resident,
    }
    capture = capture.delayed(EPOCH + rng.randrange(86400 * SECOND) - capture.time[0])
    rows = []
    for suffix, edited in _versions(scenario, capture, rng, mixed // 3 + take.variant):
        file = f"{label['class']}/{take.name}-{take.variant}{suffix}.pcap"
        edited.write(take.folder / file)
        rows.append({"file": file, "packets": len(edited), **label})
    return rows


def _attempt(take, results):
    try:
        results.send((take, run_isolated(partial(_record, take)), None))
    except RuntimeError as error:
        results.send((take, [], str(error)))


def _attempt_all(takes, jobs):
    """One process a take. A `Pool` can deadlock, since its workers die with its threads."""
    context, waiting, running = multiprocessing.get_context("fork"), list(takes), {}
    while waiting or running:
        while waiting and len(running) < jobs:
            receiver, sender = context.Pipe(duplex=False)
            running[receiver] = context.Process(target=_attempt, args=(waiting.pop(), sender), daemon=True)
            running[receiver].start()
            sender.close()
        for receiver in wait(list(running)):
            with receiver:
                yield receiver.recv()
            running.pop(receiver).join()


def record(takes, jobs):
    """Yield (take, manifest rows, error) as takes finish. One that fails gets a quieter retry."""
    failed = []
    for take, rows, error in _attempt_all(takes, jobs):
        if error:
            failed.append(take)
        else:
            yield take, rows, None
    yield from _attempt_all(failed, min(jobs, RETRY_JOBS))
