"""What hosts do and receive over seconds, minutes and a day: the features that span connections, beyond KDD's."""
