"""Connection tracking: decoded packets in, records with the features of each single connection out."""
