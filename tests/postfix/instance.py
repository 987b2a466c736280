"""A Postfix of the test's own, which listens on loopback and can deliver only to loopback."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.harness.binaries import ROOT, binary
from tests.harness.ports import free_port
from tests.harness.process import Process

RETURN_PATH = "bounces@example.com"

_LIBRARIES = ROOT / ".tools/postfix/usr/lib/postfix"
# Postfix wants an account and a group to itself. Every Debian has these, and leaves them unused.
_OWNER, _GROUP = "mail", "news"
_QUEUES = ("active", "bounce", "corrupt", "defer", "deferred", "flush", "hold", "incoming", "trace")

_MAIN = """\
compatibility_level = 3.6
mail_owner = {owner}
setgid_group = {group}
daemon_directory = {libraries}/sbin
shlib_directory = {libraries}
meta_directory = {folder}/config
queue_directory = {folder}/queue
data_directory = {folder}/data
import_environment = MAIL_CONFIG LD_LIBRARY_PATH
maillog_file = {folder}/mail.log
maillog_file_prefixes = {folder}

myhostname = relay.example.com
inet_interfaces = loopback-only
inet_protocols = ipv4
mynetworks = 127.0.0.0/8
mydestination =
alias_maps =
smtpd_peername_lookup = no
smtp_dns_support_level = disabled
default_transport = smtp:[127.0.0.1]:{next_hop}
queue_run_delay = 1s
minimal_backoff_time = 1s
maximal_backoff_time = 1s

transport_maps = inline:{{ {return_path}=counterfoil: }}
"""

_MASTER = """\
127.0.0.1:{port} inet n - n - - smtpd
cleanup unix n - n - 0 cleanup
qmgr unix n - n 1 1 qmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
trace unix - - n - 0 bounce
flush unix n - n - 0 flush
proxymap unix - - n - - proxymap
error unix - - n - - error
retry unix - - n - - error
scache unix - - n - 1 scache
smtp unix - - n - - smtp
postlog unix-dgram n - n - 1 postlogd

counterfoil unix - n n - - pipe
  user=nobody directory={folder}/pipe argv={folder}/pipe/counterfoil feedback
"""


@dataclass(frozen=True)
class Postfix:
    port: int
    folder: Path
    process: Process

    def pipe_to(self, url: str, key: str) -> None:
        """Give `counterfoil feedback` its settings."""
        draft = self.folder / "pipe/.env.new"
        draft.write_text(f"COUNTERFOIL_PUBLIC_URL={url}\nCOUNTERFOIL_API_KEY={key}\n")
        shutil.chown(draft, "nobody")
        draft.replace(self.folder / "pipe/.env")

    def log(self) -> str:
        return (self.folder / "mail.log").read_text()

    def wait_for_pipe(self, status: str) -> None:
        def has_ended() -> bool:
            lines = self.log().splitlines()
            return any("relay=counterfoil" in line and f"status={status}" in line for line in lines)

        try:
            self.process.wait_for(f"the pipe's status to be {status}", has_ended)
        except (TimeoutError, RuntimeError) as error:
            error.add_note(self.log()[-4000:])
            raise


@contextmanager
def run_postfix(next_hop: int) -> Iterator[Postfix]:
    """It accepts every email, and then offers it to the server on the loopback port `next_hop`."""
    if os.geteuid() != 0:
        raise PermissionError("Postfix starts only as root, so run this suite with sudo")
    if not _LIBRARIES.exists():
        raise FileNotFoundError(f"{_LIBRARIES} is missing: run `scripts/test postfix`")
    # Not pytest's folder, which other accounts cannot enter.
    with tempfile.TemporaryDirectory(prefix="counterfoil-postfix-") as name:
        folder, port = Path(name), free_port()
        _lay_out(folder, port, next_hop)
        command: list[str | Path] = [_LIBRARIES / "sbin/master", "-d", "-c", folder / "config"]
        with Process(
            command, folder / "master.log", {"LD_LIBRARY_PATH": str(_LIBRARIES)}
        ) as master:
            master.wait_for_port(port)
            yield Postfix(port, folder, master)


def _lay_out(folder: Path, port: int, next_hop: int) -> None:
    for name in (".", "config", "pipe", "queue", "queue/pid"):
        (folder / name).mkdir(exist_ok=True)
        (folder / name).chmod(0o755)
    for name in ("data", *(f"queue/{queue}" for queue in (*_QUEUES, "private", "public"))):
        (folder / name).mkdir(mode=0o700)
        shutil.chown(folder / name, _OWNER)
    (folder / "mail.log").touch()
    shutil.copy(binary(), folder / "pipe")
    values = {
        "folder": folder,
        "libraries": _LIBRARIES,
        "owner": _OWNER,
        "group": _GROUP,
        "port": port,
        "next_hop": next_hop,
        "return_path": RETURN_PATH,
    }
    for name, text in (("main.cf", _MAIN), ("master.cf", _MASTER)):
        (folder / "config" / name).write_text(text.format(**values))
        # Postfix waits while a file is so new that someone may still be writing it.
        os.utime(folder / "config" / name, (0, 0))
