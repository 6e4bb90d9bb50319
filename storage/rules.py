"""Suppression rules in the database. Every receipt carries them, so a running detector has a new one in seconds."""

import time

from msgspec import json

from config.detector import Suppression
from config.errors import WeirError
from storage.database import Database


def add_rule(database: Database, rule: Suppression) -> int:
    """Returns the rule's id."""
    values = (time.time(), json.encode(rule).decode())
    return database.execute("INSERT INTO rules (created, body) VALUES (?, ?)", values).lastrowid or 0


def remove_rule(database: Database, rule_id: int) -> None:
    if not database.execute("DELETE FROM rules WHERE id = ?", (rule_id,)).rowcount:
        raise WeirError(f"there is no suppression rule {rule_id}; list them to see their ids")


def list_rules(database: Database) -> dict[int, Suppression]:
    """By id, the expired ones too."""
    rows = database.execute("SELECT id, body FROM rules ORDER BY id")
    return {rule_id: json.decode(body, type=Suppression) for rule_id, body in rows}
