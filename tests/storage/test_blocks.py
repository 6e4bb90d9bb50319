import time

import pytest
from msgspec.structs import replace

from bus.blocks import Block, CheckIn
from config.errors import WeirError
from config.storage import StorageSettings
from storage.blocks import list_blocks, list_responders, store_block
from storage.database import fact, open_database
from storage.events import events_of
from storage.findings import store_finding
from storage.orders import await_order, brief, order_block, order_unblock
from storage.retention import prune
from tests.wiring import findings


@pytest.fixture
def database(tmp_path):
    with open_database(tmp_path / "alerts.db", create=True) as database:
        store_finding(database, *findings("scan"), now=time.time())
        yield database


def block(database, **changes):
    now, store = time.time(), fact(database, "store")
    names = {"key": "1", "responder": "gateway", "source": "198.51.100.7", "reason": "Port scan", "store": store}
    return replace(Block(**names, outcome="blocked", started=now, expires=now + 600, alert=1), **changes)


def check_in(database, name="gateway", now=None, enforcing=True):
    return brief(database, CheckIn(name, enforcing, "", "", 0, 60, 86400), now or time.time())


def test_a_record_that_arrives_twice_counts_once(database):
    for _ in range(2):
        store_block(database, block(database), time.time())
    assert len(list_blocks(database)) == 1
    assert ['"action":"blocked"' in event.body for event in events_of(database, 1)] == [False, True]


@pytest.mark.parametrize("changes", [{"store": "another"}, {"alert": 99}, {"outcome": "would-block"}])
def test_only_a_real_block_of_this_alert_marks_it(database, changes):
    store_block(database, block(database, **changes), time.time())
    assert len(list_blocks(database)) == len(events_of(database, 1)) == 1


def test_a_block_in_force_outlives_its_alert_and_then_ages_out(database):
    store_block(database, block(database), time.time())
    store_block(database, block(database, key="old", expires=time.time() - 5), time.time())
    database.execute("DELETE FROM alerts")
    assert [(kept.key, kept.alert) for kept in check_in(database).memory.blocks] == [("1", None)]
    assert check_in(database, "other").memory.blocks == []
    prune(database, StorageSettings(max_days=1), time.time() + 2 * 86400)
    assert list_blocks(database) == []


def test_a_removal_is_kept_as_long_as_the_block_that_it_undid(database):
    check_in(database)
    order_block(database, "198.51.100.7", 365 * 86400)
    order_unblock(database, "198.51.100.7")
    for days, kept in ((200, ["block", "unblock"]), (400, [])):
        prune(database, StorageSettings(max_days=1), time.time() + days * 86400)
        assert [order.action for order in check_in(database, "new").orders] == kept


def test_an_order_that_is_not_confirmed_is_not_called_done(database):
    check_in(database)
    order = order_block(database, "198.51.100.7", 60)
    with pytest.raises(WeirError, match="gateway has not confirmed"):
        await_order(database, order, seconds=0.1)
    assert [waiting.id for waiting in check_in(database).orders] == [order]


def test_only_a_responder_that_enforced_is_missed_for_long(database):
    for name, enforcing in (("gateway", True), ("sensor", False)):
        check_in(database, name, now=1000, enforcing=enforcing)
    assert [(it.name, it.summary()) for it in list_responders(database, 2000)] == [("gateway", "no report for 1,000 s")]
