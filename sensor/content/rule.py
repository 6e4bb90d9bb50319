"""The terms in which content rules are written.

Each side of a connection is in one mode, which says how its bytes are read and which rules apply, and holds flags,
which are all that it remembers. A rule that matches may count features, and change the flags and modes of both sides.
"""

from enum import IntEnum, IntFlag, auto
from typing import NamedTuple

PAUSE = "\x1f"
"""In a terminal's pattern: the sender stopped here, as it does after a prompt."""


class Mode(IntEnum):
    CLIENT_OPENING = 0
    SERVER_OPENING = auto()
    IGNORED = auto()
    TERMINAL = auto()
    SSH = auto()
    RDP = auto()
    # Lines of FTP, SMTP, POP3, IMAP and Redis
    COMMANDS = auto()
    REPLIES = auto()
    FTP_ADDRESS = auto()
    IMAP_COMMANDS = auto()
    IMAP_REPLIES = auto()
    REDIS_COMMANDS = auto()
    # An HTTP client
    REQUEST = auto()
    HEADERS = auto()
    LENGTH = auto()
    CHUNK_SIZE = auto()
    BODY = auto()
    FORM = auto()
    ADRIFT = auto()
    # An HTTP server
    STATUS = auto()
    REDIRECT = auto()
    LOCATION = auto()
    PAGE = auto()
    # Binary messages
    RLOGIN_SERVER = auto()
    RSH_SERVER = auto()
    MYSQL_CLIENT = auto()
    MYSQL_SERVER = auto()
    POSTGRES_CLIENT = auto()
    POSTGRES_SERVER = auto()
    VNC_CLIENT = auto()
    VNC_SERVER = auto()
    SMB_SERVER = auto()
    LDAP_SERVER = auto()


class Reading(IntEnum):
    """How the bytes of a mode are read."""

    NOTHING = 0
    MESSAGES = auto()  # the first bytes of each segment, against `Rule.message`
    SIZES = auto()  # the sizes of SSH's encrypted messages
    SCREEN = auto()  # all that a terminal would show
    TEXT = auto()  # every byte
    LINE_STARTS = auto()  # each line, until no pattern can match
    SEGMENT_STARTS = auto()  # each segment, until no pattern can match


class Flag(IntFlag):
    # What the current line has shown
    FIRST_LINE = auto()
    COMMAND = auto()
    IDENTITY = auto()
    ROOTISH = auto()
    NAME_PROMPT = auto()
    PASSWORD_PROMPT = auto()
    HIDING = auto()  # it asked for a password, and waits
    UNTAGGED = auto()
    NAMING = auto()  # it holds a user name
    ANSWERING = auto()  # it holds a password
    MIDWAY = auto()  # another line came before it without a pause
    # What the side is
    KEYBOARD = auto()
    SCREEN = auto()
    REMOTE_USER = auto()  # the opening fields of rlogin or rsh
    ROOT = auto()  # it has shown a sign of root
    PROMPTED = auto()  # which was a prompt
    # What a server has yet to answer
    NAMED = auto()
    OFFERED = auto()
    POSTED = auto()  # a form with a password
    TRUSTING = auto()  # an rlogin, which may need no password
    SU = auto()
    WHOAMI = auto()  # or `id`
    # How far a client has come
    INSIDE = auto()
    OFFERING = auto()
    UNFINISHED = auto()
    FORM = auto()
    CHUNKED = auto()
    SIZED = auto()
    EXTENDED = auto()


NO_FLAGS = Flag(0)


class Action(IntEnum):
    """What data cannot say: the reading of numbers."""

    NONE = 0
    RESET = auto()
    DECIMAL = auto()
    HEXADECIMAL = auto()
    BODY = auto()  # that many bytes of a body follow
    OCTET = auto()  # the number is the next byte of an address


class Rule(NamedTuple):
    text: str = ""
    """A pattern of any letter case. `^` is the start of a line; `{a,b}` and `a|b` are alternatives."""
    counts: str = ""
    """The features that it adds one to."""
    message: str = ""
    """In place of `text`, the first bytes of a segment: hex bytes, ranges like `30-39`, `??`, and `$` for its end."""
    needs: Flag = NO_FLAGS
    """The rule applies only if its side has one of these flags, and none of `unless`."""
    unless: Flag = NO_FLAGS
    sets: Flag = NO_FLAGS
    clears: Flag = NO_FLAGS
    tells: Flag = NO_FLAGS
    """Flags that it sets on the other side, after clearing `retracts` there."""
    retracts: Flag = NO_FLAGS
    mode: Mode | None = None
    peer: Mode | None = None
    action: Action = Action.NONE


class Grammar(NamedTuple):
    """The rules of a mode. Those that match at the same byte apply in order; of messages, only the first does."""

    reading: Reading
    rules: tuple[Rule, ...] = ()
    limit: int = 1 << 20
    """The side is ignored once this many of its bytes have been read."""
    after_loss: Mode | None = None
    """The mode to go on in when bytes are missing from the capture."""


ATTEMPT, FAILURE, SUCCESS = "login_attempts", "login_failures", "login_success"
