"""An SMTP server in a process of its own: `PORT FILE [LAST]`.

It adds each email's recipient to FILE. Once it has stored email number LAST it is killed, before it
can say so.
"""

import asyncio
import os
import signal
import sys
from pathlib import Path

from tests.harness.mail_server import Email, MailServer


async def serve(port: str, file: str, last: str = "0") -> None:
    class Mortal(MailServer):
        async def take(self, email: Email) -> str | None:
            with Path(file).open("a") as stored:
                print(*email.recipients, file=stored)
            if len(self.emails) + 1 == int(last):
                os.kill(os.getpid(), signal.SIGKILL)
            return await super().take(email)

    await (await Mortal(int(port)).listen()).serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(*sys.argv[1:]))
