"""From frames to packets: link layers, tunnels, IP and its fragments, transport headers."""
