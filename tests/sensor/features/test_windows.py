import numpy as np
import pytest

from config.sensor import SensorSettings
from sensor.features.kdd import FLAGS, WINDOWS
from sensor.features.windows import Windows
from sensor.jit import zeros
from sensor.packet import ICMP, SECOND, TCP, UDP
from sensor.record import RECORD

NAMES = [feature.name for feature in WINDOWS]


def traffic(seed, length, hosts, ports, gap):
    random = np.random.default_rng(seed)
    records = zeros(length, RECORD)
    records["first"] = records["final"] = True
    records["began"] = np.cumsum(random.integers(0, 3, length) * int(gap * SECOND))
    records["dest"]["low"] = random.integers(hosts, size=length)
    records["proto"] = random.choice([TCP, UDP, ICMP], length, p=[0.9, 0.05, 0.05])
    records["dest_port"] = random.integers(ports, size=length)
    records["src_port"] = random.integers(5, size=length)
    records["flag"] = random.integers(len(FLAGS), size=length)
    records["provisional"] = random.random(length) < 0.5
    return records


def by_definition(records, reach):
    """Each window, made anew for each connection."""
    host, start, icmp = records["dest"]["low"], records["began"], records["proto"] == ICMP
    service = records["proto"].astype(int) * 65536 + np.where(icmp, records["src_port"], records["dest_port"])
    port = np.where(icmp, 0, records["src_port"])
    flag = np.array(FLAGS)[records["flag"].astype(int)]
    serror = np.isin(flag, ["S0", "SH"]) | np.isin(flag, ["S1", "S2", "S3"]) & ~records["provisional"]
    rerror = np.isin(flag, ["REJ", "RSTO", "RSTR", "RSTOS0"])

    def variety(values):
        return len(set(values)) / len(values) if len(set(values)) > 1 else 0

    for now in range(len(records)):
        seen = np.arange(max(0, now + 1 - reach), now + 1)
        to_host, to_service = seen[host[seen] == host[now]], seen[service[seen] == service[now]]
        h, s = (group[start[now] - start[group] < 2 * SECOND][-511:] for group in (to_host, to_service))
        hh, hs = to_host[-255:], to_service[-255:]
        yield [
            *(len(h), len(s), serror[h].mean(), serror[s].mean(), rerror[h].mean(), rerror[s].mean()),
            *((service[h] == service[now]).mean(), variety(service[h]), variety(host[s]), len(hh), len(hs)),
            *((service[hh] == service[now]).mean(), variety(service[hh]), (port[hh] == port[now]).mean()),
            *(variety(host[hs]), serror[hh].mean(), serror[hs].mean(), rerror[hh].mean(), rerror[hs].mean()),
        ]


@pytest.mark.parametrize(
    ("hosts", "ports", "gap", "reach"),
    [(1, 1, 0.001, 4096), (2, 3, 0.001, 700), (3, 200, 0.01, 4096), (500, 2, 0.25, 300), (40, 40, 0.5, 16)],
)
def test_the_features_equal_their_definitions(hosts, ports, gap, reach):
    records = traffic(hosts, 2000, hosts, ports, gap)
    windows = Windows(SensorSettings(max_window=reach))
    for batch in np.split(records, [0, 1, 700]):
        windows.fill(batch)
    found = np.column_stack([records[name] for name in NAMES])
    np.testing.assert_allclose(found, list(by_definition(records, reach)), atol=0.00501)
    np.testing.assert_allclose(found * 100, np.rint(found * 100), atol=0.001)


def test_later_records_repeat_the_first_and_do_not_count_again():
    records = zeros(4, RECORD)
    records["slot"] = [1, 2, 1, 3]
    records["first"] = [True, True, False, True]
    Windows(SensorSettings()).fill(records)
    assert list(records["count"]) == [1, 2, 1, 3]


@pytest.mark.parametrize(("hosts", "evicted"), [(1, 0), (1 << 40, 2000)])
def test_only_connections_that_leave_early_count_as_evicted(hosts, evicted):
    records = traffic(0, 3000, hosts, 1, 0.001)
    records["proto"] = TCP
    windows = Windows(SensorSettings(max_window=1000))
    windows.fill(records)
    assert windows.counts["windows_evicted"] == evicted
