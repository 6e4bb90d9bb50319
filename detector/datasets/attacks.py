"""KDD's attack types by class, as the 1999 contest scored them."""

_TYPES = {
    "normal": "",
    "anomaly": "attack",
    "probe": "ipsweep nmap portsweep satan mscan saint",
    "dos": "back land neptune pod smurf teardrop apache2 mailbomb processtable udpstorm",
    "u2r": "buffer_overflow loadmodule perl rootkit httptunnel ps sqlattack xterm",
    "r2l": "ftp_write guess_passwd imap multihop phf spy warezclient warezmaster named sendmail snmpgetattack "
    "snmpguess worm xlock xsnoop",
}

CLASS_OF_TYPE = {name: label for label, names in _TYPES.items() for name in (label, *names.split())}
"""A file may also give the class itself."""
