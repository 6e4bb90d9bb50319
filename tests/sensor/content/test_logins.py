"""Logins of the protocols with lines, of the binary ones, and of SSH."""

import pytest

FTP, POP, IMAP = b"<220 ready\r\n", b"<+OK ready\r\n", b"<* OK ready\r\n"
FTP_TRY = (b">USER ann\r\n", b"<331 password?\r\n", b">PASS x\r\n")
POP_TRY = (b">USER ann\r\n", b"<+OK\r\n", b">PASS x\r\n")
SMTP = (FTP, b">EHLO a\r\n", b"<250-a\r\n250 AUTH LOGIN\r\n")
SMTP_TRY = (b">AUTH LOGIN\r\n", b"<334 VXNlcg==\r\n", b">YQ==\r\n", b"<334 UGFzcw==\r\n", b">Yg==\r\n")
REDIS_TRY = b">*2\r\n$4\r\nAUTH\r\n$1\r\nx\r\n"


@pytest.mark.parametrize("piece", [1, 1400])
@pytest.mark.parametrize(
    ("turns", "outcome"),
    [
        ((FTP, *FTP_TRY, b"<530-No.\r\n530 Really.\r\n", *FTP_TRY, b"<230-Hello\r\n230 In.\r\n"), (2, 1, 1)),
        ((FTP, b">AUTH TLS\r\n", b"<530 Please login.\r\n", b">SYST\r\n", b"<530 Please login.\r\n"), (0, 0, 0)),
        ((FTP, b">USER root\r\n", b"<530 Not you.\r\n"), (1, 1, 0)),
        ((POP, *POP_TRY, b"<-ERR no\r\n", *POP_TRY, b"<+OK\r\n", b">RETR 9\r\n", b"<-ERR none\r\n"), (2, 1, 1)),
        ((POP, b">USER ann\r\nPASS x\r\n", b"<+OK\r\n", b"<-ERR no\r\n"), (1, 1, 0)),
        ((IMAP, b">a LOGIN ann x\r\n", b"<* OK wait\r\na NO not ok at all\r\n"), (1, 1, 0)),
        ((IMAP, b">a AUTHENTICATE PLAIN\r\n", b"<+ \r\n", b">eA==\r\n", b"<a OK in\r\n"), (1, 0, 1)),
        ((*SMTP, *SMTP_TRY, b"<535 no\r\n", *SMTP_TRY, b"<235 yes\r\n"), (2, 1, 1)),
        ((*SMTP, b">DATA\r\n", b"<354 go\r\n", b">pass the salt\r\n.\r\n"), (0, 0, 0)),
        ((REDIS_TRY, b"<-WRONGPASS no\r\n", REDIS_TRY, b"<+OK\r\n"), (2, 1, 1)),
        ((b">*3\r\n$3\r\nSET\r\n$1\r\na\r\n$1\r\nb\r\n", b"<+OK\r\n"), (0, 0, 0)),
    ],
)
def test_logins_in_lines(logins, turns, outcome, piece):
    assert logins(*turns, piece=piece) == outcome


def test_what_an_ftp_client_does(hear):
    commands = (b"USER anonymous", b"PORT 198,51,100,7,4,1", b"PORT 198,51,100,8,4,1", b"STOR .rhosts", b"SITE EXEC x")
    found = hear(FTP, *(b">%b\r\n" % command for command in commands))
    assert found == {
        "is_guest_login": 1,
        "num_outbound_cmds": 1,
        "num_file_creations": 1,
        "num_access_files": 1,
        "hot": 2,
    }


def turns(*texts):
    return [text[0].encode() + bytes.fromhex(text[1:]) for text in texts]


MYSQL = ("<4a000000 0a 382e30", ">55000001 8da2")
POSTGRES = (">00000008 04d2162f", "<4e", ">00000029 00030000 7573657200", "<52 0000000c 00000005", ">70 00000028")
VNC = ("<524642203030332e3030380a", ">524642203030332e3030380a", "<0102", ">02", "<" + "ab" * 16, ">" + "cd" * 16)
SMB = (">00000066 fe534d42 4000 0000 00000000 0000", "<00000048 fe534d42 4000 0000 160000c0 0100")
LDAP = ">302c 020101 6027 020103"


@pytest.mark.parametrize(
    ("texts", "outcome"),
    [
        ((*MYSQL, "<48000002 ff 1504"), (1, 1, 0)),
        ((*MYSQL, "<07000002 00 0000"), (1, 0, 1)),
        ((*POSTGRES, "<45 00000060 53"), (1, 1, 0)),
        ((*POSTGRES, "<52 00000008 00000000"), (1, 0, 1)),
        ((*VNC, "<00000001"), (1, 1, 0)),
        ((*VNC, "<00000000"), (1, 0, 1)),
        ((*SMB, "<00000048 fe534d42 4000 0000 6d0000c0 0100"), (1, 1, 0)),
        ((*SMB, "<00000048 fe534d42 4000 0000 00000000 0100"), (1, 0, 1)),
        ((LDAP, "<300c 020101 6107 0a0131"), (1, 1, 0)),
        ((LDAP, "<308400000010 020101 618400000007 0a0100"), (1, 0, 1)),
        ((">03000013 0ee0 0000 0000 00 01000800 03000000",), (1, 0, 0)),  # RDP
        ((">03000016 11e0 0000 0001 00 c0010a",), (0, 0, 0)),  # a programmable controller
    ],
)
def test_binary_logins(logins, texts, outcome):
    assert logins(*turns(*texts)) == outcome


NEWKEYS = bytes.fromhex("0000000c0a15") + bytes(10)
KEY_EXCHANGE = (b"<SSH-2.0-a\r\n", b">SSH-2.0-b\r\n", b">" + bytes(1200), b"<" + bytes(900) + NEWKEYS)


def ssh(sizes):
    """Sizes that the client sent are positive, the server's negative, and fractions are seconds."""
    messages = [n if isinstance(n, float) else (b">" if n > 0 else b"<") + b"\x9b" * abs(n) for n in sizes]
    return (*KEY_EXCHANGE, b">" + NEWKEYS, *messages)


@pytest.mark.parametrize(
    ("sizes", "outcome"),
    [
        ([], (0, 0, 0)),  # a scan of host keys
        ([44, -44, 60, -52], (1, 1, 0)),
        ([44, -44, 60, -52, 84, 2.0, -52, 84, 2.0, -52, 84, 2.0, -52], (3, 3, 0)),
        ([44, -44, 60, -52, 84, 2.0, -52, 84, -28], (2, 1, 1)),
        ([44, -44, 60, -52, 140, -52, 500, -52, 140, -100, 228, -28], (1, 0, 1)),  # the third key fits
        ([64, -64, 80, -900, -80, 144, -48], (1, 0, 1)),  # a banner, and a longer MAC
        ([52, -52, 100, -68, 52, -52, 100, -68], (1, 1, 0)),  # it asks for the service again
        ([68, -84, 84, -84, 388, -68], (1, 0, 1)),  # a server that pads more
        ([84, -300, -68, 100, -84], (1, 1, 0)),  # a client that does, and extensions that come late
        ([128, -144, 96, -80, 96, -80], (1, 1, 0)),  # the first two messages share a segment
        ([44, -44, 60, -52, 84, -656, 112, -44, 36, -36], (1, 0, 1)),  # so does the success
    ],
)
def test_ssh_by_sizes(logins, sizes, outcome):
    assert logins(*ssh(sizes)) == outcome


def test_ssh_is_not_judged_if_the_verdict_may_be_lost(logins):
    assert logins(*ssh([44, -44, 60, -52, 84, -28, 112, -600]), lose=[10]) == (1, 0, 0)
