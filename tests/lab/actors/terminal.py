"""A person at a terminal: waits for a prompt, types, reads the answer."""

import os
import re
import select
import time

PROMPT = r"[$#] (\x1b\[\S+)?$"
LOOKING_AROUND = ["ls -la", "pwd", "uname -s", "date", "ls /usr", "echo $SHELL", "uptime", "ls -l /usr"]


class Terminal:
    def __init__(self, descriptor, rng, keystrokes=False):
        self.descriptor, self.rng, self.keystrokes = descriptor, rng, keystrokes
        self.transcript = ""

    def expect(self, pattern, timeout=40):
        seen = ""
        while not re.search(pattern, seen):
            ready = select.select([self.descriptor], [], [], timeout)[0]
            data = ready and os.read(self.descriptor, 65536)
            assert data, f"expected {pattern!r} after {(self.transcript + seen)[-300:]!r}"
            seen += data.decode("latin-1")
        self.transcript += seen
        return seen

    def type(self, line):
        time.sleep(self.rng.uniform(0.2, 1))
        for piece in line + "\n" if self.keystrokes else [line + "\n"]:
            os.write(self.descriptor, piece.encode())
            time.sleep(self.rng.uniform(0.02, 0.12) * self.keystrokes)

    def command(self, line, until=PROMPT):
        self.type(line)
        return self.expect(until)

    def log_in(self, user, *passwords):
        """Try the passwords in turn; only the last may work."""
        for word in passwords:
            self.expect("login: $")
            self.command(user, "assword: ")
            self.type(word)
        self.expect(PROMPT)

    def look_around(self, *also):
        lines = [*self.rng.sample(LOOKING_AROUND, self.rng.randint(1, 4)), *also]
        for line in self.rng.sample(lines, len(lines)):
            self.command(line)

    def leave(self):
        self.type("exit")
        time.sleep(0.5)

    def hang_up(self):
        os.close(self.descriptor)


def telnet(scene, port):
    ours, theirs = os.openpty()
    scene.client.start("telnet", scene.server_ip, port, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    return Terminal(ours, scene.rng, keystrokes=scene.rng.random() < 0.7)
