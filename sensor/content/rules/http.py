"""HTTP/1. Requests are followed from one to the next; of a response, only the answer to a login is read."""

from sensor.content.rule import ATTEMPT, FAILURE, SUCCESS, Action, Flag, Grammar, Mode, Reading, Rule
from sensor.content.rules.lines import DIGIT
from sensor.content.rules.terminal import ACCESS_FILES, METHODS

PASSWORD = "{password,passwd,pass,pwd,psw}"
_NTLM_ANSWER = "TlRMTVNTUAAD"  # the third message; the first is always met with a 401
_CREDENTIALS = f"^{{,proxy-}}authorization:{{, }}{{basic ,digest ,ntlm {_NTLM_ANSWER},negotiate {_NTLM_ANSWER}}}"
_ASKED = Flag.OFFERED | Flag.POSTED
_STATUS = "^http/1.{0,1} "


def _password(text: str) -> Rule:
    return Rule(text, ATTEMPT, unless=Flag.OFFERING, sets=Flag.OFFERING, tells=Flag.POSTED)


REQUEST = (
    Rule(METHODS, sets=Flag.UNFINISHED),
    _password(f"{PASSWORD}="),
    Rule("../..|bin/{sh,bash,cat}|cmd.exe|cgi-bin/{phf,test-cgi}|////////", "hot"),
    Rule(ACCESS_FILES, "num_access_files hot"),
    Rule(" http/1.", "requests", sets=Flag.UNFINISHED, mode=Mode.HEADERS, peer=Mode.STATUS, action=Action.RESET),
    Rule("\n", clears=Flag.UNFINISHED),
    Rule("{\x00,\x01,\x02,\x03}", clears=Flag.UNFINISHED, mode=Mode.ADRIFT),  # a tunnel or a WebSocket
)

HEADERS = (
    # A client repeats its credentials in every request, so they are a new attempt only after a refusal.
    Rule(_CREDENTIALS, ATTEMPT, unless=Flag.INSIDE, sets=Flag.INSIDE),
    Rule(_CREDENTIALS, tells=Flag.OFFERED),
    Rule("^content-length:", mode=Mode.LENGTH, action=Action.RESET),
    Rule("^transfer-encoding:{, }chunked", sets=Flag.CHUNKED),
    Rule("^content-type:{, }{application/x-www-form,application/json,multipart/form,text/xml}", sets=Flag.FORM),
    Rule("^{\r,}\n", needs=Flag.CHUNKED, mode=Mode.CHUNK_SIZE, action=Action.RESET),
    Rule("^{\r,}\n", unless=Flag.CHUNKED, action=Action.BODY),
)

LENGTH = (Rule(DIGIT, action=Action.DECIMAL), Rule("\n", mode=Mode.HEADERS))

CHUNK_SIZE = (
    Rule(DIGIT + "|{a,b,c,d,e,f}", unless=Flag.EXTENDED, sets=Flag.SIZED, action=Action.HEXADECIMAL),
    Rule(";", sets=Flag.EXTENDED),
    Rule("\n", needs=Flag.SIZED, clears=Flag.SIZED | Flag.EXTENDED, action=Action.BODY),
)

FORM = (_password(f'{PASSWORD}{{=,%5d=,":," :}}|name="{PASSWORD}"|wp.getusersblogs'),)

STATUS = (
    Rule(_STATUS + "{401,407}", FAILURE, needs=_ASKED, retracts=Flag.INSIDE),
    Rule(_STATUS + "{403,422,429}", FAILURE, needs=Flag.POSTED),
    Rule(_STATUS + "{20,30}", SUCCESS, needs=Flag.OFFERED, unless=Flag.POSTED),
    Rule(_STATUS + "{20,30,400,404,405,50}", "logged_in"),
    Rule(_STATUS + "{101,20,30,400,401,403,404,405,407,422,429,50}", mode=Mode.IGNORED),
    Rule(_STATUS + "20", needs=Flag.POSTED, mode=Mode.PAGE),
    Rule(_STATUS + "30", needs=Flag.POSTED, mode=Mode.REDIRECT),
    Rule(_STATUS + "{101,20,30,400,401,403,404,405,407,422,429,50}", clears=_ASKED),
)

# A form is answered by a page or a redirect whether the password was right or not, so their words have to tell.
REDIRECT = (Rule("^location:", mode=Mode.LOCATION), Rule("^\r\n", mode=Mode.IGNORED))
LOCATION = (
    Rule("login|logon|signin|sign_in|error|fail|denied|invalid", FAILURE, mode=Mode.IGNORED),
    Rule("\n", SUCCESS, mode=Mode.IGNORED),
)
PAGE = (
    Rule(
        "{invalid,incorrect,wrong,bad} {user,name,email,password,login,credentials}|{login,authentication} failed"
        "|password {is ,}incorrect|type={\",',}password",
        FAILURE,
        mode=Mode.IGNORED,
    ),
    Rule('"{access_,}token"|log{, }out|sign{, }out', SUCCESS, mode=Mode.IGNORED),
)

GRAMMARS = {
    Mode.REQUEST: Grammar(Reading.TEXT, REQUEST, after_loss=Mode.ADRIFT),
    Mode.HEADERS: Grammar(Reading.LINE_STARTS, HEADERS, after_loss=Mode.ADRIFT),
    Mode.LENGTH: Grammar(Reading.TEXT, LENGTH, after_loss=Mode.ADRIFT),
    Mode.CHUNK_SIZE: Grammar(Reading.TEXT, CHUNK_SIZE, after_loss=Mode.ADRIFT),
    Mode.BODY: Grammar(Reading.SEGMENT_STARTS, after_loss=Mode.ADRIFT),
    Mode.FORM: Grammar(Reading.TEXT, FORM, after_loss=Mode.ADRIFT),
    Mode.ADRIFT: Grammar(Reading.SEGMENT_STARTS, (Rule(METHODS, sets=Flag.UNFINISHED, mode=Mode.REQUEST),)),
    Mode.STATUS: Grammar(Reading.SEGMENT_STARTS, STATUS),
    Mode.REDIRECT: Grammar(Reading.LINE_STARTS, REDIRECT),
    Mode.LOCATION: Grammar(Reading.TEXT, LOCATION, after_loss=Mode.IGNORED),
    Mode.PAGE: Grammar(Reading.TEXT, PAGE),
}
