"""One place that starts a service that takes passwords, and one that logs in to it with curl."""

from tests.lab.actors import accounts, servers, standins
from tests.lab.sandbox import WORK

USUAL_PORTS = {
    **{"ssh": 22, "ftp": 21, "telnet": 23, "smtp": 587, "imap": 143, "pop3": 110},
    **{"imaps": 993, "pop3s": 995, "http": 80, "https": 443},
}
SSH_OPTIONS = ["-F/dev/null", "-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null"]


def start(scene, service, failure_delay=False):
    """Return the service's port and the passwords that it accepts."""
    port, passwords = scene.port(USUAL_PORTS[service]), accounts.create(scene, failure_delay)
    match service:
        case "ssh":
            servers.sshd(scene, port, tries=scene.rng.choice([3, 6, 6]))
        case "ftp":
            servers.vsftpd(scene, port)
        case "telnet":
            servers.telnetd(scene, port)
        case "smtp":
            standins.serve_tcp(scene, standins.mail_exchanger(passwords), port)
        case "http" | "https":
            standins.web_application(scene, passwords)
            servers.nginx(scene, port, service == "https", passwords)
        case _:
            servers.dovecot(scene, port, service[:4], tls=service.endswith("s"))
    return port, passwords


def curl(scene, service, port, user, password, *options):
    """Log in, do one small thing, and tell whether the password was accepted."""
    path = {"ftp": "notes.txt", "imap": "INBOX;UID=1", "pop3": "1", "http": "private/"}
    if service == "smtp":
        options += ("--mail-rcpt", "erin@example.org", "-T", WORK / "home/erin/Maildir/new/1")
    url = f"{service}://{scene.netloc}:{port}/{path.get(service.removesuffix('s'), '')}"
    done = scene.client.run("curl", "-fksS", "-u", f"{user}:{password}", *options, url, check=False)
    assert done.returncode in (0, 22, 67), done.stderr  # accepted, HTTP error, login denied
    return done.returncode == 0


def ssh(scene, port, user, passwords, command, *options, input=""):
    """Run OpenSSH's client, answering its prompts with the passwords in turn. True if let in."""
    (WORK / "answers").write_text("\n".join(passwords) + "\n")
    (WORK / "askpass").write_text("#!/bin/sh\nhead -1 answers; sed -i 1d answers\n")
    (WORK / "askpass").chmod(0o755)
    asking = ["env", f"SSH_ASKPASS={WORK}/askpass", "SSH_ASKPASS_REQUIRE=force"]
    login = [f"-oNumberOfPasswordPrompts={len(passwords)}", "-p", port, f"{user}@{scene.server_ip}"]
    done = scene.client.run(*asking, "ssh", *SSH_OPTIONS, *options, *login, command, check=False, input=input)
    refused = "Permission denied (" in done.stderr or "Too many auth" in done.stderr
    assert done.returncode == 0 or refused, done.stderr
    return not refused
