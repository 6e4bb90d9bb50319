"""What each expert may look at, and which way each feature may push it. The thresholds are all learned.

No expert sees an address, a port number or a service name, so none can learn them. And since more of
a telling feature can never lower the odds, an attack that is larger than any in training is still found.
"""

from typing import NamedTuple


class Brief(NamedTuple):
    scope: dict[str, float]
    """Sums of features, and the least that each must be for the question to arise at all."""
    raising: str
    lowering: str = ""


BRIEFS = {
    "port-scan": Brief(
        {"dead_ports_1d source_odd_1h": 3},
        """dead_ports_1m dead_ports_1h dead_ports_1d dead_port_share_1d source_failed_1m source_odd_1h odd_probe
        refused""",
        "repeats_10s target_sprayed bulky",
    ),
    "sweep": Brief(
        {"dead_hosts_1d": 4},
        """dead_hosts_1m dead_hosts_1h dead_hosts_1d dead_host_share_1d near_host_share_1d source_failed_1d odd_probe
        focus_1d source_heard half_open stray_segment""",
        "repeats_1d varied_share_1d",
    ),
    "syn-flood": Brief(
        {"half_open": 1, "target_half_opens_10s futile_rate": 20},
        "target_half_opens_1s target_half_opens_10s half_opens_10s target_failed_10s target_sprayed futile_rate",
        "dead_ports_1m",
    ),
    "packet-flood": Brief(
        {"futile_packets icmp stray_segment": 1, "target_futile_10s target_icmp_10s target_strays_10s": 50},
        """target_futile_1s target_futile_10s target_copies_1s target_copies_10s target_icmp_10s target_strays_10s
        target_futile_kb_10s target_sources_10s target_failed_10s target_sprayed refused""",
        "half_open dead_ports_1m target_reflectors_10s",
    ),
    "reflection": Brief(
        {"unsolicited": 1, "target_reflectors_10s": 5},
        """target_unsolicited_1s target_unsolicited_10s target_reflectors_10s target_unasked_10s target_futile_1s
        target_futile_kb_10s target_copies_10s""",
    ),
    "request-flood": Brief(
        {"handshake": 1, "repeats_10s requests_10s": 1000},
        "repeats_10s requests_10s target_attempts_1s target_requests_10s",
        "failed_logins_1m brief_logins_1h stalled_1m",
    ),
    "slow-http": Brief(
        {"open_seconds": 5, "stalled_1m": 4},
        "stalled_1m target_stalled_1m request_unfinished dripping window_shut",
    ),
    "bad-fragments": Brief({"wrong_fragment": 1}, "wrong_fragment target_bad_fragments_1m"),
    "password-guessing": Brief(
        {"handshake login_attempts": 1, "failed_logins_1d brief_logins_1d login_hosts_1d lookalikes_1h": 3},
        """failed_logins_1m failed_logins_1h failed_logins_1d brief_logins_1h brief_logins_1d login_hosts_1h
        login_hosts_1d lookalikes_1m lookalikes_1h login_port login_attempts handshake""",
        "good_logins_1d",
    ),
    "root-shell": Brief({"root_signs": 1}, "root_signs shell_commands"),
}
