"""What the sensor counts. Names that start with `skipped_` are the reasons for which a packet is passed over."""

COUNTERS = {
    "packets": "packets read",
    "bytes": "bytes on the wire",
    "skipped_filter": "did not match the filter",
    "skipped_not_ip": "not IP",
    "skipped_link_type": "of an unknown link type",
    "skipped_truncated": "cut off inside a header",
    "skipped_malformed": "malformed",
    "skipped_too_deep": "in too many tunnels",
    "skipped_duplicate": "duplicates",
    "payloads_cut": "packets whose payload the snap length cut, so that content features are blind to it",
    "offloaded": "packets merged by segmentation offload",
    "dropped": "packets that the kernel dropped",
    "fragments_evicted": "fragmented datagrams forgotten because their table was full",
    "connections": "connections",
    "connections_one_sided": "working TCP connections of which only one direction was seen",
    "connections_established": "working TCP connections",
    "connections_evicted": "connections ended early because their table was full",
    "windows_evicted": "connections that left KDD's windows early because their table was full",
    "hosts_evicted": "rows of host behaviour forgotten because their table was full",
    "records_shed": "records discarded because the detector was behind",
}
