import random
from collections import Counter
from functools import partial
from itertools import combinations, product

import pytest

from bus.messages import Finding
from config.errors import WeirError
from storage.alerts import AlertFilter, count_by_mark, get_alert, list_alerts, mark_alert, totals
from storage.database import open_database, transaction
from storage.findings import store_finding
from storage.search import parse_search
from storage.trends import DAY, HOUR, MINUTE, counts_by_period, top_hosts
from tests.samples import START, incident

HOSTS = [None, "192.0.2.1", "192.0.2.2", "2001:db8::1"]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """A database whose alerts were revised, judged and deleted, and those that are left."""
    pick = random.Random(1).choice
    with open_database(tmp_path_factory.mktemp("search") / "alerts.db", create=True) as database:
        with transaction(database):
            for revision in range(1200):
                attack_class, kind = pick([("probe", "sweep"), ("probe", "port-scan"), ("dos", "syn-flood")])
                revised = incident(
                    key=str(pick(range(300))),
                    sensor=pick(["edge-1", "Core"]),
                    revision=revision,
                    attack_class=attack_class,
                    kind=kind,
                    signature=kind.title(),
                    state=pick(["open", "closed"]),
                    src_ip=pick(HOSTS),
                    dest_ip=pick(HOSTS),
                    dest_port=pick([None, 0, 22]),
                    cost_if_ignored=pick([0.5, 1.0, 4.0]),
                    raised=START + pick(range(3 * DAY)),
                )
                alert, _ = store_finding(database, Finding(revised, "run"), START)
                mark_alert(database, alert.id, pick([None, None, True, False]))
            database.execute("DELETE FROM alerts WHERE id % 7 = 0")
        yield database, [get_alert(database, number) for (number,) in database.execute("SELECT id FROM alerts")]


def matches(alert, wanted):
    found = alert.incident
    return (
        wanted.attack_class in (None, found.attack_class)
        and wanted.src_ip in (None, found.src_ip)
        and wanted.dest_ip in (None, found.dest_ip)
        and wanted.host in (None, found.src_ip, found.dest_ip)
        and wanted.port in (None, found.dest_port)
        and wanted.sensor in (None, found.sensor)
        and wanted.mark in (None, str(alert.mark).lower())
        and (found.state == "open" or not wanted.open_only)
        and all(word.lower() in f"{found.kind} {found.sensor}".lower() for word in wanted.words)
    )


@pytest.mark.parametrize("order", ["newest", "cost"])
def test_pages_of_any_filter_agree_with_reading_everything(stored, order):
    database, alerts = stored
    chance = random.Random(2)
    options = {
        "attack_class": ["probe", "dos", "u2r"],
        **dict.fromkeys(["src_ip", "dest_ip", "host"], HOSTS),
        "port": [0, 22, 80],
        "sensor": ["edge-1", "Core"],
        "mark": ["true", "false", "none"],
        "open_only": [True],
        "words": [("SWEEP",), ("core", "flood"), ("%",)],
    }
    for _ in range(200):
        names = chance.sample(sorted(options), chance.randrange(5))
        wanted = AlertFilter(**{name: chance.choice(options[name]) for name in names})
        expected = [alert for alert in alerts if matches(alert, wanted)]
        expected.sort(key=lambda alert: (alert.incident.cost_if_ignored if order == "cost" else 0, alert.id))
        listed = []
        while page := list(list_alerts(database, wanted, order, 40, listed[-1] if listed else None)):
            listed += page
        assert listed == expected[::-1], wanted
        if (wanted.src_ip, wanted.dest_ip, wanted.host, wanted.port) == (None,) * 4:
            marks = Counter(str(alert.mark).lower() for alert in expected)
            assert Counter(count_by_mark(database, wanted)) == marks + Counter(all=len(expected))


def test_the_work_for_a_page_does_not_grow_with_the_alerts(tmp_path):
    """Counted in SQLite's instructions. Each value is common, and most pairs of them never meet."""
    one = {"src_ip": HOSTS[1], "dest_ip": HOSTS[2], "dest_port": 22, "attack_class": "probe", "state": "open"}
    other = {"src_ip": HOSTS[2], "dest_ip": HOSTS[3], "dest_port": 80, "attack_class": "dos", "state": "closed"}
    terms = {"src_ip": HOSTS[1], "dest_ip": HOSTS[3], "host": HOSTS[2], "port": 80, "attack_class": "probe"}
    filters = [AlertFilter(**dict(some)) for size in range(4) for some in combinations(terms.items(), size)]

    def work(database, numbers):
        with transaction(database):
            for number in numbers:
                store_finding(database, Finding(incident(key=str(number), **[one, other][number % 2]), "run"), START)
        steps = Counter()
        for case in product(filters, ["newest", "cost"], [None, get_alert(database, numbers.stop // 2)]):
            key = (*case[:2], case[2] is None)
            database.set_progress_handler(partial(steps.update, [key]), 10)
            list(list_alerts(database, *case[:2], 10, case[2]))
        database.set_progress_handler(None, 0)
        return steps

    with open_database(tmp_path / "alerts.db", create=True) as database:
        few, many = work(database, range(100)), work(database, range(100, 2000))
    assert [case for case in many if many[case] > 1.5 * few[case]] == []


def test_running_totals_agree_with_reading_everything(stored):
    database, alerts = stored
    incidents = [alert.incident for alert in alerts]
    assert totals(database) == Counter(found.attack_class for found in incidents)
    assert top_hosts(database, "src", 10) == Counter(found.src_ip for found in incidents if found.src_ip)
    for step in (MINUTE, HOUR, DAY):
        expected = Counter((found.raised // step, found.attack_class) for found in incidents)
        assert counts_by_period(database, step, 0, 1 << 40) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("  ", {}),
        ("192.0.2.1", {"host": "192.0.2.1"}),
        ("2001:DB8:0::1", {"host": "2001:db8::1"}),
        ("192.0.2.1 -> 192.0.2.2", {"src_ip": "192.0.2.1", "dest_ip": "192.0.2.2"}),
        ("SRC: 192.0.2.1, dst:::1", {"src_ip": "192.0.2.1", "dest_ip": "::1"}),
        ("192.0.2.1:22", {"dest_ip": "192.0.2.1", "port": 22}),
        ("[::1]:22", {"dest_ip": "::1", "port": 22}),
        ("port scan 22", {"words": ("port", "scan"), "port": 22}),
        ("T1595.001 1900002", {"words": ("T1595.001", "1900002")}),
    ],
)
def test_a_search_is_read_as_people_type_it(text, expected):
    assert parse_search(text) == AlertFilter(**expected)


@pytest.mark.parametrize("text", ["192.0.2.", "10.0.0.0/8", "src:web", "port:70000", "22 23", "x " * 21])
def test_a_search_that_could_only_mislead_is_refused(text):
    with pytest.raises(WeirError):
        parse_search(text)
