"""An SMTP server in a process of its own: `PORT FILE [LAST]`.

It adds each email's recipient to FILE. Once it has stored email number LAST it is killed, before it
can say so.
"""

import asyncio
import os
import signal
import sys
from pathlib import Path

from aiosmtpd.smtp import SMTP, Envelope, Session


class Mailbox:
    def __init__(self, file: Path, last: int | None) -> None:
        self._file, self._last, self._stored = file, last, 0

    async def handle_DATA(self, _: SMTP, __: Session, envelope: Envelope) -> str:
        with self._file.open("a") as file:
            print(*envelope.rcpt_tos, file=file)
        self._stored += 1
        if self._stored == self._last:
            os.kill(os.getpid(), signal.SIGKILL)
        return "250 OK"


async def serve(port: str, file: str, last: str | None = None) -> None:
    mailbox = Mailbox(Path(file), int(last) if last else None)
    server = await asyncio.get_running_loop().create_server(
        lambda: SMTP(mailbox, hostname="localhost"), "127.0.0.1", int(port)
    )
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(*sys.argv[1:]))
