"""Telnet, rlogin, rsh and any other plain text, which may be a shell in either direction."""

from sensor.content.rule import ATTEMPT, FAILURE, PAUSE, SUCCESS, Flag, Grammar, Mode, Reading, Rule

WORD_END = "{ ,;,\n}"
SHELLS = "{,/bin/,/usr/bin/}{sh,bash,dash,ash,csh,tcsh,ksh,zsh}"
CREATORS = "{cp,mv,touch,mkdir,ln,tee,dd,vi,vim,nano,wget,curl,tftp}"
BUILDERS = "{cc,gcc,make,as,ld,chmod,chown}"
OTHER_COMMANDS = (
    "{id,whoami,uname,hostname,pwd,ls,cd,cat,echo,ps,rm,su,sudo,grep,tail,tar,netstat,ifconfig,ipconfig,uptime,df,env,"
    "export,unset,history,crontab,useradd,passwd,nc,ssh,python,python3,perl,nohup,killall,busybox,/bin/busybox}"
)
ACCESS_FILES = "etc/{passwd,shadow,sudoers,group}|.rhosts|hosts.equiv|authorized_keys|.htpasswd"
ADMINISTRATORS = "{root,admin,administrator,toor}"
GUESTS = "{guest,anonymous,ftp,visitor}"
REFUSALS = (
    "login {incorrect,invalid,failed}|authentication fail|{access,permission} denied|password incorrect"
    "|{bad,wrong,invalid,incorrect} {password,login,user}|not on system console"
)
OUTPUT_START = "{^,# ,$ }"  # a shell without a terminal does not echo, so its output follows the prompt
LINE_FLAGS = (
    Flag.FIRST_LINE | Flag.COMMAND | Flag.IDENTITY | Flag.ROOTISH | Flag.NAME_PROMPT | Flag.PASSWORD_PROMPT
) | (Flag.HIDING | Flag.NAMING | Flag.ANSWERING)

_COLON = ":{, }" + PAUSE
_WAITING = Flag.OFFERED | Flag.TRUSTING
_PROMPTED = Flag.ROOT | Flag.PROMPTED
_NAME = Flag.NAMING | Flag.REMOTE_USER

LOGINS = (
    Rule("login|username|user name", unless=Flag.INSIDE, sets=Flag.NAME_PROMPT),
    Rule("password|passcode", unless=Flag.INSIDE, sets=Flag.PASSWORD_PROMPT, clears=Flag.NAME_PROMPT),
    Rule(REFUSALS, FAILURE, needs=Flag.OFFERED, clears=_WAITING | Flag.NAME_PROMPT | Flag.PASSWORD_PROMPT),
    # To be asked again is to be refused, whatever the words.
    Rule("{login,username,password}" + _COLON, FAILURE, needs=Flag.OFFERED, clears=Flag.OFFERED),
    Rule(_COLON, needs=Flag.NAME_PROMPT, clears=Flag.NAME_PROMPT, tells=Flag.NAMING),
    Rule(_COLON, needs=Flag.PASSWORD_PROMPT, sets=Flag.HIDING, clears=Flag.PASSWORD_PROMPT, tells=Flag.ANSWERING),
    Rule("\n", ATTEMPT, needs=Flag.ANSWERING, tells=Flag.OFFERED),
    # A server ends the line of its prompt once it has the answer, which tells even if the client is not captured.
    Rule("\n", needs=Flag.HIDING, sets=Flag.OFFERED),
    Rule(
        "last login|{$,#,>,$ ,# ,> ,% }" + PAUSE,
        SUCCESS,
        needs=_WAITING,
        sets=Flag.INSIDE,
        clears=_WAITING | Flag.NAME_PROMPT,
    ),
    Rule(f"^{ADMINISTRATORS}\n", "is_host_login", needs=_NAME, tells=Flag.SU),
    Rule(f"^{GUESTS}\n", "is_guest_login", needs=_NAME),
    Rule("/", needs=Flag.REMOTE_USER, clears=Flag.REMOTE_USER),
)

COMMANDS = (
    Rule(
        f"^{SHELLS}{WORD_END}|^{CREATORS}{WORD_END}|^{BUILDERS}{WORD_END}|^{OTHER_COMMANDS}{WORD_END}",
        "shell_commands",
        unless=Flag.SCREEN | Flag.NAMING | Flag.ANSWERING,
        sets=Flag.COMMAND,
        retracts=Flag.WHOAMI,
    ),
    Rule(f"^{SHELLS}{WORD_END}|pty.spawn", "num_shells", needs=Flag.COMMAND),
    Rule(f"^{CREATORS} | >", "num_file_creations", needs=Flag.COMMAND),
    Rule(f"^{BUILDERS} | /{{etc,bin,sbin,usr,var,root,dev,proc}}", "hot", needs=Flag.COMMAND),
    Rule("^./", "hot shell_commands", unless=Flag.SCREEN, sets=Flag.COMMAND),
    Rule(ACCESS_FILES, "num_access_files", needs=Flag.COMMAND),
    Rule("^su{ ,\n}|^sudo {su,-i,-s,sh,bash}", "su_attempted", needs=Flag.COMMAND, tells=Flag.SU),
    Rule("{^, ,;}{whoami,id}" + WORD_END, needs=Flag.COMMAND, tells=Flag.WHOAMI),
)


def _root(text: str, after: Flag) -> Rule:
    return Rule(text, "root_signs", needs=after, sets=Flag.ROOT, clears=after)


ROOT = (
    Rule("root", "num_root"),
    Rule(": {command ,}not found|segmentation fault|^root:{x,*,$,!,:}", "num_compromised"),
    # In the middle of other text, an identity that nobody asked for is only quoted.
    Rule(OUTPUT_START + "uid=", unless=Flag.MIDWAY, sets=Flag.IDENTITY),
    Rule(OUTPUT_START + "uid=", needs=Flag.WHOAMI, sets=Flag.IDENTITY),
    _root("uid=0(root)", Flag.IDENTITY),  # euid too
    _root(OUTPUT_START + "root\n|^nt authority\\system", Flag.WHOAMI),
    Rule("root@|^{,ba,-,-ba}sh-|^{/,~}|^└─|^# ", unless=Flag.KEYBOARD, sets=Flag.ROOTISH),
    Rule("{$,%} ", clears=Flag.ROOTISH | Flag.SU),
    Rule("# " + PAUSE, "root_signs", needs=Flag.ROOTISH | Flag.SU, sets=_PROMPTED, clears=Flag.ROOTISH),
)


def _first_line(text: str, mode: Mode, peer: Mode, counts: str = "", sets: Flag = Flag.FIRST_LINE) -> Rule:
    return Rule(text, counts, needs=Flag.FIRST_LINE, sets=sets, mode=mode, peer=peer)


METHODS = "^{get,post,head,put,delete,patch,options,propfind} {/,http:}"

OTHER_PROTOCOLS = (
    _first_line("^ssh-{2.0,1.99}-", Mode.SSH, Mode.SSH),
    _first_line(METHODS, Mode.REQUEST, Mode.STATUS, sets=Flag.UNFINISHED),
    _first_line(" http/1.", Mode.HEADERS, Mode.STATUS, "requests", Flag.UNFINISHED),
    _first_line("^http/1.", Mode.IGNORED, Mode.ADRIFT, "logged_in"),
    _first_line("^{220,250,354}{ ,-}|^+ok", Mode.REPLIES, Mode.COMMANDS),
    _first_line("^{user,ehlo,helo} |^{capa,feat,syst}\n|^mail from:", Mode.COMMANDS, Mode.REPLIES),
    _first_line("^* {ok,preauth}", Mode.IMAP_REPLIES, Mode.IMAP_COMMANDS),
    _first_line(" capability\n", Mode.IMAP_COMMANDS, Mode.IMAP_REPLIES),
    _first_line("^*{1,2,3,4,5,6,7}\n|^ping\n", Mode.REDIS_COMMANDS, Mode.REPLIES),
    Rule("^auth ", ATTEMPT, needs=Flag.FIRST_LINE, tells=Flag.OFFERED, mode=Mode.REDIS_COMMANDS, peer=Mode.REPLIES),
)

LINES = (Rule("\n", sets=Flag.MIDWAY, clears=LINE_FLAGS), Rule(PAUSE, clears=Flag.MIDWAY))

GRAMMARS = {
    Mode.TERMINAL: Grammar(Reading.SCREEN, (*OTHER_PROTOCOLS, *LOGINS, *COMMANDS, *ROOT, *LINES)),
}
