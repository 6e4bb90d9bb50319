"""The features that Weir adds to KDD's: what the 41 cannot see."""

from sensor.features.feature import Feature

SESSION = (
    Feature("login_attempts", "count", "Logins tried, in plain text or encrypted.", "tried to log in {} times"),
    Feature("login_failures", "count", "Logins seen or inferred to fail.", "failed to log in {} times"),
    Feature("login_success", "bool", "A login was seen or inferred to succeed.", "logged in"),
    Feature("root_signs", "count", "Root prompts and root's identity in a shell.", "a shell showed root {} times"),
    Feature("shell_commands", "count", "Lines that start with a shell command.", "carried {} shell commands"),
    Feature("request_unfinished", "bool", "An HTTP request is still incomplete.", "left its HTTP request unfinished"),
    Feature("requests", "count", "HTTP requests.", "made {} HTTP requests"),
)

OUTCOME = (
    Feature("handshake", "bool", "The TCP handshake was completed.", "completed the handshake"),
    Feature("failed", "bool", "An attempt that came to nothing.", "the attempt came to nothing"),
    Feature("refused", "bool", "It met a reset or an ICMP error.", "the attempt was refused"),
    Feature("half_open", "bool", "A SYN that its sender never followed up.", "the handshake was never completed"),
    Feature("stray_segment", "bool", "An empty TCP segment of no connection.", "sent segments of no connection"),
    Feature(
        "odd_probe", "bool", "Impossible TCP flags, or an obsolete ICMP query.", "sent a malformed or obsolete probe"
    ),
    Feature("bulky", "bool", "A futile datagram, larger than a probe needs.", "sent more than a probe needs"),
    Feature("icmp", "bool", "The protocol is ICMP.", "used ICMP"),
    Feature("unsolicited", "bool", "A reply to nothing that was seen.", "answered a request that nobody made"),
    Feature("futile_packets", "count", "Packets since the last record that got nowhere.", "sent {} futile packets"),
    Feature("futile_rate", "count", "The same, per second.", "one connection carried {} futile packets a second"),
    Feature("copy_rate", "count", "Those that said nothing new.", "one connection carried {} useless packets a second"),
    Feature("open_seconds", "count", "The age of a connection that has not closed.", "stayed open for {} s"),
    Feature("window_shut", "bool", "The originator has stopped reading.", "stopped reading the answer"),
    Feature("dripping", "bool", "It pauses and sends more, unanswered.", "sent its request drop by drop"),
    Feature("login_port", "bool", "The port is that of a service where people log in.", "went to a login service"),
)

_SPANS = {"1s": "a second", "10s": "10 s", "1m": "a minute", "1h": "an hour", "1d": "a day"}


def _counts(name: str, spans: str, meaning: str, phrase: str) -> list[Feature]:
    return [
        Feature(f"{name}_{span}", "count", f"{meaning}, within {_SPANS[span]}.", f"{phrase} within {_SPANS[span]}")
        for span in spans.split()
    ]


def _shares(name: str, spans: str, meaning: str, phrase: str) -> list[Feature]:
    return [feature._replace(type="share") for feature in _counts(name, spans, meaning, phrase)]


SOURCE = (
    *_counts("source_attempts", "1m", "Connections from the source", "made {} connections"),
    *_counts("source_odd", "1h", "Its odd probes", "sent {} malformed or obsolete probes"),
    *_shares("source_failed", "1m 1d", "Share of its attempts that failed", "{} of its attempts came to nothing"),
    Feature("source_heard", "bool", "It has been answered or refused today.", "answers to it do reach the sensor"),
    *_counts("ports", "1m", "Ports that it tried on the target", "tried {} ports on {dest}"),
    *_counts("dead_ports", "1m 1h 1d", "Those that failed", "tried {} closed or silent ports on {dest}"),
    *_shares("dead_port_share", "1d", "Their share of all it tried", "{} of the ports it tried were closed or silent"),
    *_counts("hosts", "1m", "Hosts on which it tried this service", "tried this service on {} hosts"),
    *_counts("dead_hosts", "1m 1h 1d", "Those that failed", "tried this service in vain on {} hosts"),
    *_shares("dead_host_share", "1d", "Their share of all it tried", "{} of the hosts it tried did not serve it"),
    *_shares("near_host_share", "1d", "Share of them near the one before", "{} of those hosts were in one network"),
    *_shares(
        "varied_share", "1d", "Share that got unlike UDP payloads", "{} of those hosts got a payload of their own"
    ),
    *_shares("focus", "1d", "This service's share of its failures", "{} of its failed attempts went to this service"),
    *_counts("repeats", "10s 1d", "Its connections to this host and service", "came to this service {} times"),
    *_counts("half_opens", "10s", "Those left half-open", "left {} handshakes with this service unfinished"),
    *_counts("requests", "10s", "HTTP requests in them", "made {} requests to {dest}"),
    *_counts("held", "1m", "Those kept open for 8 s with little to say", "held {} connections to {dest} open"),
    *_counts("stalled", "1m", "Those that stalled an exchange", "stalled {} exchanges with {dest}"),
)

LOGINS = (
    *_counts("failed_logins", "1m 1h 1d", "The source's failed logins here", "failed {} logins on {dest}"),
    *_counts("brief_logins", "1h 1d", "Its logins that soon ended unaccepted", "began {} logins that soon ended"),
    *_counts("good_logins", "1d", "Its logins that succeeded", "{} of its logins succeeded"),
    *_counts("lookalikes", "1m 1h", "Its brief sessions sized like the last", "had {} brief sessions of like size"),
    *_counts("login_hosts", "1h 1d", "Hosts that did not let it in", "tried to log in to {} hosts"),
)

TARGET = (
    *_counts("target_attempts", "1s 10s", "Connections to the target", "{dest} received {} connections"),
    *_counts("target_sources", "10s", "Sources whose attempts failed", "{} sources sent {dest} futile traffic"),
    *_shares("target_failed", "10s", "Share of them that failed", "{} of the connections to {dest} came to nothing"),
    *_counts(
        "target_half_opens", "1s 10s", "Half-opens, not of a scan", "{dest} was left with {} half-open connections"
    ),
    *_counts("target_unsolicited", "1s 10s", "Replies to nothing", "{dest} received {} replies it never asked for"),
    *_counts("target_reflectors", "10s", "Sources of such replies", "unasked replies came from {} hosts"),
    *_shares(
        "target_unasked", "10s", "Their share, beside its own requests", "{} of the traffic of {dest} was unasked"
    ),
    Feature("target_sprayed", "bool", "In a minute, 20 sources failed on 3 ports.", "a crowd sprayed {dest}'s ports"),
    *_counts("target_copies", "1s 10s", "Futile packets with nothing new", "{dest} received {} useless packets"),
    *_counts("target_futile", "1s 10s", "Packets that got nowhere", "{dest} received {} futile packets"),
    *_counts("target_futile_kb", "10s", "Their payload in kB", "{dest} received {} kB that it did not answer"),
    *_counts("target_strays", "10s", "Stray segments, not of a scan", "{dest} received {} packets of no connection"),
    *_counts("target_icmp", "10s", "ICMP messages", "{dest} received {} ICMP messages"),
    *_counts("target_requests", "10s", "HTTP requests", "{dest} received {} requests"),
    *_counts("target_stalled", "1m", "Stalled exchanges", "{dest} had {} exchanges stalled"),
    *_counts("target_bad_fragments", "1m", "Malformed fragments", "{dest} received {} malformed fragments"),
)

BEHAVIOUR_FEATURES = SESSION + OUTCOME + SOURCE + LOGINS + TARGET
