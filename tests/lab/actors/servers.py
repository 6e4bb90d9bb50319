"""Debian's servers, each started on the scene's server host with a small configuration."""

import subprocess

from tests.lab.actors.accounts import NOTES
from tests.lab.sandbox import WORK

CERTIFICATE, KEY = WORK / "certificate.pem", WORK / "key.pem"
APP_PORT = 900  # nginx hands /app/ to the stand-in that listens here
PAGES = {"index.html": 2500, "logo.png": 900, "site.css": 400, "app.js": 5000, "health": 3}


def launch(scene, port, *command, protocol="tcp"):
    with (WORK / "servers.log").open("a") as log:
        scene.server.start(*command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    try:
        scene.server.wait_for_port(port, protocol)
    except TimeoutError as error:
        raise RuntimeError((WORK / "servers.log").read_text()) from error
    return port


def _configure(name, text):
    (WORK / name).write_text(text)
    return WORK / name


def certificate(scene):
    if not KEY.exists():
        kind = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        files = ["-subj", "/CN=www.example.org", "-keyout", KEY, "-out", CERTIFICATE]
        scene.server.run("openssl", "req", "-x509", *kind, *files)


def nginx(scene, port, tls=False, passwords=None, connections=4096, keepalive=60):
    """Serves `PAGES`, /guide.html, /private/ behind a password, and /app/."""
    site = WORK / "site"
    (site / "private").mkdir(parents=True)
    for name, size in PAGES.items():
        (site / name).write_text(scene.rng.randbytes(scene.between(size / 4, size)).hex())
    (site / "guide.html").write_text(f"<html><h1>Guide</h1><pre>\n{NOTES}</pre></html>\n")
    (site / "private/index.html").write_text("<h1>Reports</h1>" * scene.between(5, 200))
    users = "".join(f"{name}:{{PLAIN}}{word}\n" for name, word in (passwords or {}).items())
    if tls:
        certificate(scene)
    text = f"""daemon off; master_process off; pid {WORK}/nginx.pid; error_log stderr crit;
events {{ worker_connections {connections}; }}
http {{ access_log off; keepalive_timeout {keepalive}; client_max_body_size 0;
  server {{ listen [::]:{port} ipv6only=off backlog=1024 {"ssl" * tls}; root {site};
    {f"ssl_certificate {CERTIFICATE}; ssl_certificate_key {KEY};" * tls}
    ssl_protocols TLSv1.2 {scene.rng.choice(["", "TLSv1.3", "TLSv1.3"])};
    location /private/ {{ auth_basic Staff; auth_basic_user_file {_configure("users", users)}; }}
    location /app/ {{ proxy_pass http://127.0.0.1:{APP_PORT}; proxy_buffering off;
      proxy_http_version 1.1; proxy_set_header Upgrade $http_upgrade; }}
}} }}"""
    return launch(scene, port, "nginx", "-c", _configure("nginx.conf", text))


def nginx_proxy(scene, port, backend_port, keepalive):
    """A reverse proxy on the client host, so that only its backend traffic is recorded."""
    reuse = 'proxy_http_version 1.1; proxy_set_header Connection "";' * keepalive
    text = f"""daemon off; master_process off; pid {WORK}/proxy.pid; error_log stderr crit;
events {{ worker_connections 4096; }}
http {{ access_log off; upstream app {{ server {scene.netloc}:{backend_port}; keepalive 32; }}
  server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass http://app; {reuse} }} }} }}"""
    scene.client.start("nginx", "-c", _configure("proxy.conf", text))
    scene.client.wait_for_port(port)


def sshd(scene, port, tries=6):
    scene.server.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", WORK / "host_key")
    text = f"""Port {port}
HostKey {WORK}/host_key
KexAlgorithms {scene.rng.choice(["curve25519-sha256", "ecdh-sha2-nistp256"])},diffie-hellman-group14-sha256
UsePAM yes
KbdInteractiveAuthentication no
PermitRootLogin yes
MaxAuthTries {tries}
MaxStartups 100
StrictModes no
AuthorizedKeysFile {WORK}/user_key.pub
Subsystem sftp internal-sftp
"""
    return launch(scene, port, "/usr/sbin/sshd", "-De", "-f", _configure("sshd_config", text))


def vsftpd(scene, port):
    first = scene.rng.randrange(10000, 60000)
    text = f"""listen=NO
listen_ipv6=YES
listen_port={port}
local_enable=YES
write_enable=YES
pam_service_name=vsftpd
seccomp_sandbox=NO
isolate_network=NO
delay_failed_login={scene.rng.choice([0, 1])}
max_login_fails={scene.rng.choice([1, 3, 3, 10])}
pasv_min_port={first}
pasv_max_port={first + scene.rng.choice([300, 1000, 5000])}
"""
    return launch(scene, port, "vsftpd", _configure("vsftpd.conf", text))


def dovecot(scene, port, protocol, tls=False):
    certificate(scene)
    plain, wrapped = (0, port) if tls else (port, 0)
    text = f"""protocols = {protocol}
log_path = /dev/stderr
ssl_cert = <{CERTIFICATE}
ssl_key = <{KEY}
disable_plaintext_auth = no
auth_mechanisms = plain login
auth_failure_delay = {scene.rng.choice([0, 1, 2])}s
mail_location = maildir:~/Maildir
mail_max_userip_connections = 100
passdb {{\n driver = shadow\n }}
userdb {{\n driver = passwd\n }}
service anvil {{\n unix_listener anvil-auth-penalty {{\n mode = 0\n }}\n }}
service {protocol}-login {{
  service_count = 0
  inet_listener {protocol} {{\n port = {plain}\n }}
  inet_listener {protocol}s {{\n port = {wrapped}\n }}
}}
"""
    return launch(scene, port, "dovecot", "-F", "-c", _configure("dovecot.conf", text))


def telnetd(scene, port):
    listen = f"TCP6-LISTEN:{port},fork,reuseaddr,ipv6only=0,backlog=64"
    return launch(scene, port, "socat", listen, "EXEC:/usr/sbin/telnetd,nofork")


def dnsmasq(scene):
    """Knows every name under example.org, and a text record too large for one frame."""
    records = ["--address=/example.org/192.0.2.80", "--address=/example.org/2001:db8::80"]
    records += ["--local=/#/", *(f"--txt-record=keys.example.net,{c * 240}" for c in "abcdefghijk")]
    alone = ["-k", "-C", "/dev/null", "--no-resolv", "--no-hosts", "--edns-packet-max=4096"]
    return launch(scene, 53, "dnsmasq", *alone, *records, protocol="udp")
