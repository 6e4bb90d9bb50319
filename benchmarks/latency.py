"""From an attack's first packet to a subscriber, and from its alert to the gateway's kernel. Needs root.

The hosts are network namespaces that lead nowhere: tests/responder/span.py.

python -m benchmarks.latency [--rounds N]
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from tests.lab.network import Network
from tests.responder.site import connects, gets_through
from tests.responder.span import ATTACKS, Span


def spread(seconds: list[float]) -> str:
    return f"{statistics.median(seconds) * 1000:,.0f} / {max(seconds) * 1000:,.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, choices=range(1, 8), default=5, help="more would meet the cap on blocks")
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as folder, Network() as network:
        span, rows = Span(network, Path(folder)), []
        for name in ATTACKS:
            trials, stopped, served = [], 0, 0
            for _ in range(rounds):
                trials.append(trial := span.attack(name))
                stopped += not connects(trial.attacker, trial.victim)
                served += gets_through(span.site.client, trial.victim)
            times = spread([it.to_subscriber for it in trials]), spread([it.to_kernel for it in trials])
            rows.append(f"| {name} | {' | '.join(times)} | {stopped} of {rounds} | {served} of {rounds} |")
    print("\nMilliseconds, median / worst.\n")
    print(
        "| | First packet to subscriber | Alert to kernel | Attacker stopped | Client served |\n|---|---|---|---|---|"
    )
    print(*rows, sep="\n")


if __name__ == "__main__":
    main()
