"""Protocols of commands and replies. FTP, SMTP and POP3 share a grammar, because their words do not clash."""

from sensor.content.rule import ATTEMPT, FAILURE, SUCCESS, Action, Flag, Grammar, Mode, Reading, Rule
from sensor.content.rules.terminal import ACCESS_FILES, ADMINISTRATORS, GUESTS

DIGIT = "{0,1,2,3,4,5,6,7,8,9}"
LINE_END = "{\r,\n}"
_ASKED = Flag.OFFERED | Flag.NAMED
_TLS = Rule("^\x16\x03", mode=Mode.IGNORED, peer=Mode.IGNORED)

COMMANDS = (
    Rule("^user ", tells=Flag.NAMED),
    Rule(f"^user {ADMINISTRATORS}{LINE_END}", "is_host_login"),
    Rule(f"^user {GUESTS}{LINE_END}", "is_guest_login"),
    Rule("^pass{ ,\r}|^apop |^auth {plain,login,cram,digest,scram,ntlm,xoauth,oauth}", ATTEMPT, tells=Flag.OFFERED),
    Rule("^{stor,stou,appe,mkd,xmkd,rnto} ", "num_file_creations hot"),
    Rule("^site {exec,chmod,cpfr,cpto}|^{cwd,retr} /{etc,bin,usr,var,root}", "hot"),
    Rule(ACCESS_FILES, "num_access_files"),
    Rule("^port ", mode=Mode.FTP_ADDRESS, action=Action.RESET),
    Rule(f"^data{LINE_END}|^bdat ", mode=Mode.IGNORED),  # mail follows
    _TLS,
)

REPLIES = (
    Rule("^{331,334}", sets=Flag.OFFERED),
    Rule("^{530,430,534,535} |^-{err,wrongpass}", FAILURE, needs=_ASKED, clears=_ASKED),
    Rule("^{230,235}", SUCCESS, clears=_ASKED),
    Rule("^250", "logged_in"),
    # POP3 says +OK to the name too. Once it or Redis has let a client in, the rest is mail or data.
    Rule("^+ok|^%7", SUCCESS, needs=Flag.OFFERED, unless=Flag.NAMED, mode=Mode.IGNORED, peer=Mode.IGNORED),
    Rule("^+ok", clears=Flag.NAMED),
)

FTP_ADDRESS = (Rule(DIGIT, action=Action.DECIMAL), Rule(",", action=Action.OCTET), Rule("\n", mode=Mode.COMMANDS))

IMAP_COMMANDS = (
    Rule(" {login,authenticate} ", ATTEMPT, tells=Flag.OFFERED),
    Rule(f' login {{,"}}{ADMINISTRATORS}{{ ,"}}', "is_host_login"),
    Rule(f' login {{,"}}{GUESTS}{{ ,"}}', "is_guest_login"),
    _TLS,
)

IMAP_REPLIES = (
    Rule("^{*,+}", sets=Flag.UNTAGGED),
    Rule(" no ", FAILURE, needs=Flag.OFFERED, unless=Flag.UNTAGGED, clears=Flag.OFFERED),
    Rule(" ok ", SUCCESS, needs=Flag.OFFERED, unless=Flag.UNTAGGED, mode=Mode.IGNORED, peer=Mode.IGNORED),
    Rule(" {no,bad} ", sets=Flag.UNTAGGED),  # the rest of the line is prose
    Rule("\n", clears=Flag.UNTAGGED),
)

REDIS_COMMANDS = (Rule("^$4\r\nauth\r|^auth ", ATTEMPT, tells=Flag.OFFERED),)

GRAMMARS = {
    Mode.COMMANDS: Grammar(Reading.TEXT, COMMANDS, 1 << 16),
    Mode.REPLIES: Grammar(Reading.LINE_STARTS, REPLIES, 1 << 16),
    Mode.FTP_ADDRESS: Grammar(Reading.TEXT, FTP_ADDRESS, 1 << 16, Mode.COMMANDS),
    Mode.IMAP_COMMANDS: Grammar(Reading.TEXT, IMAP_COMMANDS, 1 << 16),
    Mode.IMAP_REPLIES: Grammar(Reading.TEXT, IMAP_REPLIES, 1 << 16),
    Mode.REDIS_COMMANDS: Grammar(Reading.LINE_STARTS, REDIS_COMMANDS, 1 << 16),
}
