import pytest

HELLO = (b"<\xff\xfd\x18\xff\xfb\x01", b">\xff\xfb\x18\xff\xfa\x18\x00root\xff\xf0")
ROOT_ID = b"uid=0(root) gid=0(root) groups=0(root)\n"
SPLITS = pytest.mark.parametrize("piece", [1, 3, 1400])


def login(name, answer):
    return b"<box login: ", b">%b\r\0" % name, b"<%b\r\nPassword: " % name, b">secret\r\0", b"<\r\n" + answer


@SPLITS
@pytest.mark.parametrize("refusal", [b"Login incorrect\r\n", b"Nein.\r\n"])
def test_telnet_guesses_and_the_one_that_works(hear, piece, refusal):
    guesses = (*login(b"root", refusal), *login(b"guest", refusal), *login(b"ann", b"Hello\r\nann@box:~$ "))
    found = hear(*HELLO, *guesses, piece=piece)
    assert (found["login_attempts"], found["num_failed_logins"], found["login_failures"]) == (3, 2, 2)
    assert found["login_success"] == found["logged_in"] == found["is_host_login"] == found["is_guest_login"] == 1
    assert "root_signs" not in found


def test_telnet_with_only_the_server_captured(logins):
    turns = (*HELLO, *login(b"ann", b"Login incorrect\r\n"))
    assert logins(*turns, lose=[n for n, turn in enumerate(turns) if turn.startswith(b">")]) == (1, 1, 0)


@pytest.mark.parametrize(("answer", "level"), [(b"box# ", 2), (b"su: Authentication failure\r\n$ ", 1)])
def test_su(hear, answer, level):
    found = hear(*HELLO, *login(b"ann", b"$ "), b">su\r\n", b"<su\r\nPassword: ", b">x\r\n", b"<\r\n" + answer)
    assert (found["su_attempted"], found.get("root_shell", 0), found["login_attempts"]) == (level, level - 1, 1)


def test_commands_count_once_though_they_are_echoed(hear):
    typed = (b"cat /etc/passwd", b"gcc x.c", b"echo hi > a", b"./a.out", b"sh", b"hello /etc/shadow")
    turns = [turn for line in typed for turn in (b">%b\r\n" % line, b"<%b\r\nls: not found\r\n$ " % line)]
    found = hear(*HELLO, *turns)
    wanted = {"shell_commands": 5, "hot": 3, "num_access_files": 1, "num_file_creations": 1, "num_shells": 1}
    assert found == wanted | {"num_compromised": 6}


@SPLITS
@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(
    ("command", "output"),
    [
        (b"id\n", ROOT_ID),
        (b"uname; id\n", b"Linux\n" + ROOT_ID),
        (b"./x\n", b"uid=33(www-data) gid=33(www-data) euid=0(root)\n"),
        (b"whoami\n", b"root\n"),
        (b"whoami\n", b"nt authority\\system\r\n"),
        (b"ls\n", b"a\n\x1b]0;title\x07\x1b[01;31mroot@box\x1b[0m:/# \x1b[6n"),
        (b"ls\n", b"a\nbash-5.2# "),
        (b"ls\n", b"a\n/ # "),
        (b"ls\n", b"a\n# "),
    ],
)
def test_root_shells_in_either_direction(hear, piece, reverse, command, output):
    attacker, shell = (b"<", b">") if reverse else (b">", b"<")
    found = hear(attacker + command, shell + output, piece=piece)
    assert found["root_signs"] == found["root_shell"] == found["shell_commands"] == 1
    assert hear.record["reversed"] == reverse


@pytest.mark.parametrize(
    "turns",
    [
        (b">id\n", b"<uid=1000(ann) gid=0(root)\nann@box:~$ "),
        (b">ls /\n", b"<proc\nroot\nrun\n"),
        (b">whoami\n", b"<ann\n", b">ls /\n", b"<root\n"),
        (b">cat notes\n", b"<It said:\n" + ROOT_ID + b"root@box:~# exit\n# a comment\n$ "),
        (b"<" + ROOT_ID,),  # a file on a data connection
        (b">GET / HTTP/1.1\r\n\r\n", b"<HTTP/1.1 200 OK\r\n\r\n", b"<" + ROOT_ID),
        (b">POST / HTTP/1.1\r\nContent-Length: 39\r\n\r\n", b">" + ROOT_ID, b"<HTTP/1.1 200 OK\r\n\r\n"),
        (b"<220 mail\r\n", b">EHLO a\r\n", b">DATA\r\n", b"<354 go\r\n", b">" + ROOT_ID),
        (b"<+OK\r\n", b">RETR 1\r\n", b"<" + ROOT_ID),
        (b">\x16\x03\x01\x02\x00", b"<" + ROOT_ID),
        (b">\x01\x02", b"<\x00\x01\x02\x00\x00\x05", b"<" + ROOT_ID),
    ],
)
def test_what_is_no_root_shell(hear, turns):
    assert "root_signs" not in hear(*turns)


def test_a_shell_is_still_followed_after_much_output(hear):
    assert hear(b">cat log\n", b"<" + b"a line of a log\n" * 20000, b">id\n", b"<" + ROOT_ID, piece=1400)["root_shell"]


def test_rlogin_and_rsh(hear, logins):
    rlogin = (b">\0", b">ann\0root\0xterm/38400\0")
    assert logins(*rlogin, b"<\0", b"<Last login: today\r\n") == (1, 0, 1)
    assert logins(*rlogin, b"<\0", b"<Password: ", b">x\r", b"<\r\nLogin incorrect\r\n") == (1, 1, 0)
    assert logins(b">1022\0", b">ann\0ann\0ls\0", b"<\x01Permission denied.\n") == (1, 1, 0)
    found = hear(b">1022\0", b">ann\0root\0id\0", b"<\0", b"<" + ROOT_ID)
    assert found["login_success"] == found["is_host_login"] == found["root_shell"] == found["shell_commands"] == 1
