"""The tables of docs/features.md follow from the declarations. Run this file to rewrite them."""

import re
from pathlib import Path

from sensor.features.behaviour import BEHAVIOUR_FEATURES, SESSION
from sensor.features.kdd import BASIC, CONTENT, WINDOWS

PAGE = Path(__file__).parents[3] / "docs/features.md"
TABLES = {
    "basic": BASIC,
    "content": CONTENT,
    "session": SESSION,
    "windows": WINDOWS,
    "behaviour": [feature for feature in BEHAVIOUR_FEATURES if feature not in SESSION],
}


def with_tables(page):
    for name, features in TABLES.items():
        rows = "".join(f"| `{feature.name}` | {feature.type} | {feature.meaning} |\n" for feature in features)
        table = f"<!-- {name} -->\n| Feature | Type | Meaning |\n|---|---|---|\n{rows}"
        page, found = re.subn(rf"<!-- {name} -->\n(\|.*\n)*", table, page)
        assert found == 1
    return page


def test_the_page_is_current():
    assert PAGE.read_text() == with_tables(PAGE.read_text()), f"run: python {__file__}"


if __name__ == "__main__":
    PAGE.write_text(with_tables(PAGE.read_text()))
