"""From verdicts on single connections to incidents, each reported once."""
