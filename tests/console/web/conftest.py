import shutil

import pytest

from tests.conftest import require
from tests.console.web.serving import running_console

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
TABLES = ("alerts", "blocks", "orders", "responders", "rules", "health", "sqlite_sequence")


@pytest.fixture(scope="session")
def _console(tmp_path_factory):
    folder = tmp_path_factory.mktemp("console")
    config = folder / "weir.toml"
    config.write_text('[web]\nproxy_hosts = ["Weir.example"]\n')
    with running_console(folder, "--config", config) as console:
        yield console


@pytest.fixture
def console(_console):
    """One server for all tests, emptied for each."""
    with _console.database() as database:
        for table in TABLES:
            database.execute(f"DELETE FROM {table}")
    _console.path.with_name("site.json").unlink(missing_ok=True)
    return _console


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    require(shutil.which("chromium"), "chromium is not installed")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS) as it,
    ):
        yield it


@pytest.fixture
def page(browser, console):
    """A signed-in tab. A script error, a breach of the content policy or a request elsewhere fails the test."""
    faults = []
    with browser.new_context(base_url=console.url) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message))
        page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request))
        page.goto(console.link)
        yield page
    assert faults == []
