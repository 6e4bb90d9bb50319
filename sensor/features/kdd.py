"""KDD's 41 features, in KDD's order."""

from sensor.features.feature import Feature

PROTOCOLS = ("tcp", "udp", "icmp", "other")
FLAGS = ("SF", "S0", "S1", "S2", "S3", "REJ", "RSTO", "RSTR", "RSTOS0", "SH", "OTH")
SERVICES = tuple(
    """other private aol auth bgp courier csnet_ns ctf daytime discard domain domain_u echo eco_i ecr_i efs exec finger
    ftp ftp_data gopher harvest hostnames http http_2784 http_443 http_8001 imap4 IRC iso_tsap klogin kshell ldap link
    login mtp name netbios_dgm netbios_ns netbios_ssn netstat nnsp nntp ntp_u pm_dump pop_2 pop_3 printer red_i
    remote_job rje shell smtp sql_net ssh sunrpc supdup systat telnet tftp_u tim_i time urh_i urp_i uucp uucp_path vmnet
    whois X11 Z39_50 icmp""".split()
)

BASIC = (
    Feature("duration", "count", "Whole seconds from the first packet to the last.", "lasted {} s"),
    Feature("protocol_type", "category", "The transport protocol.", "the protocol was {}", PROTOCOLS),
    Feature("service", "category", "KDD's name for the destination port.", "the service was {}", SERVICES),
    Feature("flag", "category", "How the connection opened and closed.", "its state was {}", FLAGS),
    Feature("src_bytes", "count", "Payload bytes from the originator.", "sent {} bytes"),
    Feature("dst_bytes", "count", "Payload bytes from the responder.", "received {} bytes"),
    Feature("land", "bool", "Both ends have the same address and port.", "was addressed to its own source"),
    Feature("wrong_fragment", "count", "Overlapping, misaligned or oversized fragments.", "had {} malformed fragments"),
    Feature("urgent", "count", "Packets with URG set.", "had {} urgent packets"),
)

CONTENT = (
    Feature("hot", "count", "Uses of system folders, compilers and the like.", "touched {} sensitive things"),
    Feature("num_failed_logins", "count", "Logins that the server refused.", "had {} failed logins"),
    Feature("logged_in", "bool", "The server accepted a login or served a request.", "was let in"),
    Feature("num_compromised", "count", "Signs of a compromised host.", "showed {} signs of compromise"),
    Feature("root_shell", "bool", "A root shell answered.", "reached a root shell"),
    Feature("su_attempted", "count", "1 if su was tried, 2 if it gave root.", "tried su (level {})"),
    Feature("num_root", "count", "Mentions of root.", "mentioned root {} times"),
    Feature("num_file_creations", "count", "Commands that create files.", "created {} files"),
    Feature("num_shells", "count", "Shells started.", "started {} shells"),
    Feature("num_access_files", "count", "Uses of access-control files.", "touched {} access-control files"),
    Feature("num_outbound_cmds", "count", "FTP commands that point at a third host.", "sent {} outbound FTP commands"),
    Feature("is_host_login", "bool", "The account is root or an administrator.", "used an administrator's account"),
    Feature("is_guest_login", "bool", "The account is a guest or anonymous.", "used a guest account"),
)

_HOST = "connections to this host in 2 s"
_SERVICE = "connections to this service in 2 s"
_LAST_HOST = "the last 255 connections to this host"
_LAST_SERVICE = "the last 255 connections to this service"


def _share(name: str, window: str, what: str) -> Feature:
    return Feature(name, "share", f"Share of {window} that {what}.", f"{{}} of {window} {what}")


def _variety(name: str, window: str, what: str) -> Feature:
    return Feature(name, "share", f"Distinct {what} among {window}, as a share.", f"{{}} of {window} had new {what}")


WINDOWS = (
    Feature("count", "count", f"The number of {_HOST}, up to 511.", f"{{}} {_HOST}"),
    Feature("srv_count", "count", f"The number of {_SERVICE}, up to 511.", f"{{}} {_SERVICE}"),
    _share("serror_rate", _HOST, "stayed half-open"),
    _share("srv_serror_rate", _SERVICE, "stayed half-open"),
    _share("rerror_rate", _HOST, "were reset"),
    _share("srv_rerror_rate", _SERVICE, "were reset"),
    _share("same_srv_rate", _HOST, "went to this service"),
    _variety("diff_srv_rate", _HOST, "services"),
    _variety("srv_diff_host_rate", _SERVICE, "hosts"),
    Feature("dst_host_count", "count", "Connections to this host, up to 255.", "{} recent connections to this host"),
    Feature("dst_host_srv_count", "count", "The same for this service.", "{} recent connections to this service"),
    _share("dst_host_same_srv_rate", _LAST_HOST, "went to this service"),
    _variety("dst_host_diff_srv_rate", _LAST_HOST, "services"),
    _share("dst_host_same_src_port_rate", _LAST_HOST, "came from this source port"),
    _variety("dst_host_srv_diff_host_rate", _LAST_SERVICE, "hosts"),
    _share("dst_host_serror_rate", _LAST_HOST, "stayed half-open"),
    _share("dst_host_srv_serror_rate", _LAST_SERVICE, "stayed half-open"),
    _share("dst_host_rerror_rate", _LAST_HOST, "were reset"),
    _share("dst_host_srv_rerror_rate", _LAST_SERVICE, "were reset"),
)

KDD_FEATURES = BASIC + CONTENT + WINDOWS
