"""What the payload of a TCP connection says: logins, shells and requests."""
