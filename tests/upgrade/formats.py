"""A stored database of each released format, with what its release answered about it.

After a release, store its format: `python -m tests.upgrade.formats <number> <its counterfoil>`.
"""

import gzip
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict
from datetime import datetime, timedelta
from pathlib import Path

from tests.harness.mail_server import mail_server
from tests.harness.postgres import Postgres, postgres_program
from tests.upgrade.history import History
from tests.upgrade.installation import Installation

_FOLDER = Path(__file__).with_name("stored")
FORMATS = sorted(int(path.name.partition(".")[0]) for path in _FOLDER.glob("*.json.gz"))


def dump(database_url: str, *options: str) -> str:
    command = [str(postgres_program("pg_dump")), "--no-owner", *options, database_url]
    text = subprocess.check_output(command, text=True, env=os.environ | {"PGTZ": "UTC"})
    # Newer versions add commands for psql, with a random key.
    return re.sub(r"(?m)^\\(un)?restrict .*", "", text)


def restore(installation: Installation) -> None:
    """Moves every time forward, as if the database had been written a moment ago."""
    text = gzip.decompress((_FOLDER / f"{installation.format}.json.gz").read_bytes()).decode()
    age = timedelta(seconds=int(time.time() - json.loads(text)["stored_at"]))

    def later(found: re.Match[str]) -> str:
        return (datetime.fromisoformat(found[0]) + age).isoformat(found[1])

    stored = json.loads(re.sub(r"\d{4}-\d\d-\d\d([ T])\d\d:\d\d:\d\d", later, text))
    installation.query(stored["dump"])
    installation.history = History(**stored["history"])


def _store(format_: int, program: Path) -> None:
    with Postgres() as postgres, mail_server() as mail, tempfile.TemporaryDirectory() as folder:
        installation = Installation(postgres.create_database(), mail, Path(folder), format_=format_)
        installation.fill(program)
        stored = {
            "dump": dump(installation.database_url, "--rows-per-insert=1000"),
            "history": asdict(installation.history),
            "stored_at": time.time(),
        }
    (_FOLDER / f"{format_}.json.gz").write_bytes(gzip.compress(json.dumps(stored).encode()))


if __name__ == "__main__":
    _store(int(sys.argv[1]), Path(sys.argv[2]).resolve())
