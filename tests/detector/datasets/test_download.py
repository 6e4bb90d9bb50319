import gzip
import hashlib
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest

from config.errors import WeirError
from console.main import run
from detector.datasets.download import DATA_SETS, PublicFile, download

TEXT = b"0,tcp,http\n"
FILE = PublicFile("", "Rows+.txt", hashlib.sha256(TEXT).hexdigest())


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder, and its address on a loopback web server."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (folder := tmp_path / "site").mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_the_published_files_have_the_listed_hashes(site, data, tmp_path, capsys):
    folder, url = site
    for file in DATA_SETS["kdd99"]:
        (folder / file.name).symlink_to(data / "kdd" / file.name)
    for file in DATA_SETS["nsl-kdd"]:
        (folder / file.name).write_bytes(gzip.decompress((data / "kdd" / f"{file.name}.gz").read_bytes()))
    assert run(["download", str(tmp_path / "kdd"), "--mirror", url]) == 0
    assert sorted(capsys.readouterr().out.split()) == sorted(map(str, (tmp_path / "kdd").iterdir()))
    assert len(list((tmp_path / "kdd").iterdir())) == 5


def test_a_file_is_fetched_once(site, tmp_path):
    folder, url = site
    (folder / FILE.name).write_bytes(TEXT)
    assert gzip.decompress(download(FILE, tmp_path, url).read_bytes()) == TEXT
    (folder / FILE.name).unlink()
    assert download(FILE, tmp_path, url) == tmp_path / "Rows+.txt.gz"


def test_a_missing_or_altered_file_is_not_kept(site, tmp_path):
    folder, url = site
    with pytest.raises(WeirError, match="cannot fetch"):
        download(FILE, tmp_path / "kdd", url)
    (folder / FILE.name).write_bytes(TEXT + b"x")
    with pytest.raises(WeirError, match="SHA-256"):
        download(FILE, tmp_path / "kdd", url)
    assert not (tmp_path / "kdd").exists()


def test_a_file_of_the_users_is_not_replaced(site, tmp_path):
    (mine := tmp_path / "Rows+.txt.gz").write_bytes(b"mine")
    with pytest.raises(WeirError, match="move it away"):
        download(FILE, tmp_path, site[1])
    assert mine.read_bytes() == b"mine"
