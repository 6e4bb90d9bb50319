"""What port numbers say: KDD's service names, and which ports servers are likely to have."""

import numpy as np

from sensor.features.kdd import SERVICES
from sensor.jit import Array, Row, kernel
from sensor.packet import ICMP, ICMPV6, TCP, UDP

# fmt: off
TCP_NAMES = {
    5: "rje", 7: "echo", 9: "discard", 11: "systat", 13: "daytime", 15: "netstat", 20: "ftp_data", 21: "ftp", 22: "ssh",
    23: "telnet", 25: "smtp", 37: "time", 42: "name", 43: "whois", 53: "domain", 57: "mtp", 70: "gopher",
    71: "remote_job", 79: "finger", 80: "http", 84: "ctf", 87: "link", 95: "supdup", 101: "hostnames", 102: "iso_tsap",
    105: "csnet_ns", 109: "pop_2", 110: "pop_3", 111: "sunrpc", 113: "auth", 117: "uucp_path", 119: "nntp",
    137: "netbios_ns", 138: "netbios_dgm", 139: "netbios_ssn", 143: "imap4", 150: "sql_net", 175: "vmnet", 179: "bgp",
    194: "IRC", 210: "Z39_50", 389: "ldap", 433: "nnsp", 443: "http_443", 512: "exec", 513: "login", 514: "shell",
    515: "printer", 520: "efs", 530: "courier", 540: "uucp", 543: "klogin", 544: "kshell", 2784: "http_2784",
    5190: "aol", 6000: "X11", 6667: "IRC", 8001: "http_8001",
}
UDP_NAMES = {53: "domain_u", 69: "tftp_u", 123: "ntp_u"}
ICMP_NAMES = {0: "ecr_i", 3: "urp_i", 5: "red_i", 8: "eco_i", 11: "tim_i"}
ICMPV6_NAMES = {1: "urp_i", 3: "tim_i", 128: "eco_i", 129: "ecr_i", 137: "red_i"}

HIGH_SERVER_PORTS = (
    1080, 1194, 1433, 1434, 1521, 1723, 1812, 1883, 1900, 2049, 3128, 3283, 3306, 3389, 3478, 3702, 5060, 5222, 5269,
    5353, 5355, 5432, 5672, 5683, 5900, 6379, 6666, 6667, 6668, 6669, 8000, 8080, 8443, 8888, 9200, 11211, 27017,
)
# fmt: on
LOGIN_SERVICES = (21, 22, 23, 110, 143, 512, 513, 990, 992, 993, 995, 3389, 5900)
"""Where people log in. Not databases or mail submission, to which programs connect again and again."""

FTP_DATA, URP_I, URH_I, OTHER = (SERVICES.index(name) for name in ("ftp_data", "urp_i", "urh_i", "other"))
NAMED_PORTS = 8192


def _service_table(names: dict[int, str], private_below: int) -> Array:
    table = np.full(NAMED_PORTS, OTHER, np.uint8)
    table[:private_below] = SERVICES.index("private")
    table[list(names)] = [SERVICES.index(name) for name in names.values()]
    return table


TCP_SERVICES = _service_table(TCP_NAMES, 1024)
UDP_SERVICES = _service_table(UDP_NAMES, 1024)
ICMP_SERVICES = _service_table(ICMP_NAMES, 0)[:256].copy()
ICMPV6_SERVICES = _service_table(ICMPV6_NAMES, 0)[:256].copy()

SERVER_PORTS = np.zeros(1 << 16, np.bool_)
SERVER_PORTS[[*range(1, 1024), *HIGH_SERVER_PORTS]] = True
SERVER_PORTS[20] = False  # active FTP connects from it
LOGIN_PORTS = np.zeros(NAMED_PORTS, np.bool_)
LOGIN_PORTS[list(LOGIN_SERVICES)] = True


@kernel
def service_of(connection: Row) -> int:
    """The index of KDD's name for the service."""
    port = min(np.int64(connection.dest_port), np.int64(NAMED_PORTS - 1))
    if connection.proto == TCP:
        return FTP_DATA if connection.src_port == 20 else TCP_SERVICES[port]
    if connection.proto == UDP:
        return UDP_SERVICES[port]
    if connection.proto == ICMP:
        service = ICMP_SERVICES[connection.src_port & 0xFF]
        return URH_I if service == URP_I and connection.dest_port == 1 else service
    if connection.proto == ICMPV6:
        service = ICMPV6_SERVICES[connection.src_port & 0xFF]
        return URH_I if service == URP_I and connection.dest_port == 3 else service
    return OTHER


@kernel
def is_login_port(port: int) -> bool:
    return port < NAMED_PORTS and LOGIN_PORTS[port]


@kernel
def is_interactive_port(port: int) -> bool:
    """People leave these sessions idle for long."""
    return 21 <= port <= 23 or port == 513
