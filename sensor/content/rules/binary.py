"""How connections open, and the logins of binary protocols."""

from sensor.content.rule import ATTEMPT, FAILURE, SUCCESS, Flag, Grammar, Mode, Reading, Rule

_DONE = Mode.IGNORED
_TLS = Rule(message="14-17 03 00-04", mode=_DONE, peer=_DONE)
_TEXT = Rule(message="??", sets=Flag.FIRST_LINE, mode=Mode.TERMINAL)
_TELNET = "ff fb-fe"
_POSTGRES_STARTUP = "00 00 ?? ?? 00 03 00 00-02 5f-7a 61-7a 5f-7a"
_LDAP = ("30 00-7f 02 01 ?? ", "30 81 ?? 02 01 ?? ", "30 82 ?? ?? 02 01 ?? ", "30 84 00 00 ?? ?? 02 01 ?? ")
_LDAP_RESULT = "|".join(f"{start}61 {size} 0a 01 {{0}}" for start in _LDAP for size in ("??", "84 00 00 ?? ??"))
_SMB1_SETUP = "00 ?? ?? ?? ff 53 4d 42 73 {0}"
_SMB_SETUP = _SMB1_SETUP + "|00 ?? ?? ?? fe 53 4d 42 40 00 ?? ?? {0} 01 00"
_RDP = "03 00 ?? ?? ?? e0 00 00 ?? ?? 00 "  # industrial protocols open alike, but go on differently


def _accepted(message: str, needs: Flag = Flag.OFFERED) -> Rule:
    return Rule(counts=SUCCESS, message=message, needs=needs, mode=_DONE, peer=_DONE)


def _refused(message: str) -> Rule:
    return Rule(counts=FAILURE, message=message, needs=Flag.OFFERED, clears=Flag.OFFERED)


def _remote(message: str, server: Mode) -> Rule:
    return Rule(message=message, sets=Flag.REMOTE_USER, mode=Mode.TERMINAL, peer=server)


CLIENT_OPENING = (
    _TLS,
    Rule(message=_TELNET, sets=Flag.KEYBOARD, tells=Flag.SCREEN, mode=Mode.TERMINAL, peer=Mode.TERMINAL),
    Rule(counts=ATTEMPT, message=f"{_RDP}43 6f|{_RDP}01 ?? 08|{_RDP}$", mode=Mode.RDP, peer=_DONE),
    Rule(message="00 ?? ?? ?? fe-ff 53 4d 42|81 00 00 44", mode=_DONE, peer=Mode.SMB_SERVER),
    Rule(message="|".join(f"{start}60" for start in _LDAP), mode=_DONE, peer=Mode.LDAP_SERVER),
    Rule(counts=ATTEMPT, message=_POSTGRES_STARTUP, tells=Flag.OFFERED, mode=_DONE, peer=Mode.POSTGRES_SERVER),
    Rule(message="00 00 00 08 04 d2 16 2f-30", mode=Mode.POSTGRES_CLIENT, peer=Mode.POSTGRES_SERVER),
    _remote("00 $|00 61-7a 2d-7a 00-7a 00-7a", Mode.RLOGIN_SERVER),
    _remote("30 00|" + "|".join("30-39 " * digits + "00" for digits in (3, 4, 5)), Mode.RSH_SERVER),
    _TEXT,
)

SERVER_OPENING = (
    _TLS,
    Rule(message=_TELNET, sets=Flag.SCREEN, tells=Flag.KEYBOARD, mode=Mode.TERMINAL, peer=Mode.TERMINAL),
    Rule(message="?? 00 00 00 0a 31-39", mode=Mode.MYSQL_SERVER, peer=Mode.MYSQL_CLIENT),
    Rule(message="52 46 42 20 30 30", mode=Mode.VNC_SERVER, peer=Mode.VNC_CLIENT),
    _TEXT,
)

_DENIED = Rule(counts=FAILURE, message="01 41-7a 20-7a 20-7a 20-7a", mode=_DONE)

MESSAGES = {
    Mode.CLIENT_OPENING: CLIENT_OPENING,
    Mode.SERVER_OPENING: SERVER_OPENING,
    Mode.RLOGIN_SERVER: (
        Rule(message="00 $|00 0a-7a", sets=Flag.SCREEN | Flag.TRUSTING, tells=Flag.KEYBOARD, mode=Mode.TERMINAL),
        _DENIED,
        _TEXT,
    ),
    Mode.RSH_SERVER: (
        Rule(counts=SUCCESS, message="00", sets=Flag.SCREEN | Flag.INSIDE, mode=Mode.TERMINAL),
        _DENIED,
        _TEXT,
    ),
    Mode.MYSQL_CLIENT: (
        Rule(message="20 00 00 01", mode=_DONE, peer=_DONE),  # it asks for TLS
        Rule(counts=ATTEMPT, message="?? ?? 00 01", tells=Flag.OFFERED, mode=_DONE),
    ),
    Mode.MYSQL_SERVER: (_accepted("?? 00 00 02-09 00|02 00 00 ?? 01 03"), _refused("?? ?? 00 02-09 ff")),
    Mode.POSTGRES_CLIENT: (_TLS, Rule(counts=ATTEMPT, message=_POSTGRES_STARTUP, tells=Flag.OFFERED, mode=_DONE)),
    Mode.POSTGRES_SERVER: (_accepted("52 00 00 00 ?? 00 00 00 00|52 00 00 00 ?? 00 00 00 0c"), _refused("45 00 00")),
    Mode.VNC_CLIENT: (Rule(counts=ATTEMPT, message="?? " * 16 + "$", tells=Flag.OFFERED),),
    Mode.VNC_SERVER: (_accepted("00 00 00 00"), _refused("00 00 00 01-02")),
    Mode.SMB_SERVER: (
        Rule(counts=SUCCESS, message=_SMB_SETUP.format("00 00 00 00"), mode=_DONE),
        Rule(counts=FAILURE, message=_SMB_SETUP.format("6a-72 00 00 c0")),  # a wrong password, a barred account
        Rule(counts=FAILURE, message=_SMB_SETUP.format("34 02 00 c0")),  # a locked one
    ),
    Mode.LDAP_SERVER: (
        Rule(counts=SUCCESS, message=_LDAP_RESULT.format("00")),
        Rule(counts=FAILURE, message=_LDAP_RESULT.format("31")),
    ),
}

_BRIEF = (Mode.VNC_CLIENT, Mode.VNC_SERVER)
GRAMMARS = {
    Mode.IGNORED: Grammar(Reading.NOTHING),
    Mode.RDP: Grammar(Reading.NOTHING),
    Mode.SSH: Grammar(Reading.SIZES),
    **{mode: Grammar(Reading.MESSAGES, rules, 512 if mode in _BRIEF else 1 << 16) for mode, rules in MESSAGES.items()},
}
