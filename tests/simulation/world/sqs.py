"""The delivery queue: SQS's SendMessageBatch at one end, Lambda's event source at the other."""

import asyncio
import hashlib
import uuid
from enum import Enum

from aiohttp import web

from tests.harness.api import Json
from tests.simulation.plan import LEASE
from tests.simulation.world.function import Function
from tests.simulation.world.traps import Traps

_VISIBILITY_TIMEOUT = 1.0
_BATCH = 10


class Mishap(Enum):
    DROP = "queue drops a message"
    DOUBLE = "queue doubles a message"
    DELAY = "queue delays a message"
    REFUSE = "queue refuses one entry of a batch"


class Queue:
    def __init__(self) -> None:
        self.traps = Traps[Mishap]()
        self.bodies: list[str] = []
        self._visible = asyncio.Queue[str]()

    async def send_message_batch(self, request: web.Request) -> web.Response:
        answer: dict[str, list[Json]] = {"Successful": [], "Failed": []}
        for entry in (await request.json())["Entries"]:
            body = entry["MessageBody"]
            self.bodies.append(body)
            mishap = self.traps.spring()
            if mishap is Mishap.REFUSE:
                failure = {"Id": entry["Id"], "Code": "InternalError", "SenderFault": False}
                answer["Failed"].append(failure)
                continue
            digest = hashlib.md5(body.encode(), usedforsecurity=False).hexdigest()
            answer["Successful"].append(
                {"Id": entry["Id"], "MessageId": str(uuid.uuid4()), "MD5OfMessageBody": digest}
            )
            match mishap:
                case None:
                    self._show(body, after=entry.get("DelaySeconds", 0))
                case Mishap.DOUBLE:
                    # In the same batch, to another sender during the send, and long after it.
                    for delay in (0, 0, 0.01, 1):
                        self._show(body, after=delay)
                case Mishap.DELAY:
                    self._show(body, after=LEASE / 2)
        return web.json_response(answer, content_type="application/x-amz-json-1.0")

    async def feed(self, sender: Function) -> None:
        """Hand batches to one sender for ever. What it does not acknowledge comes back."""
        while True:
            bodies = [await self._visible.get()]
            while len(bodies) < _BATCH and not self._visible.empty():
                bodies.append(self._visible.get_nowait())
            batch = {str(uuid.uuid4()): body for body in bodies}
            records = [
                {"messageId": message_id, "body": body, "eventSource": "aws:sqs"}
                for message_id, body in batch.items()
            ]
            answer = await sender.invoke({"Records": records})
            if answer is not None:
                bodies = [batch[item["itemIdentifier"]] for item in answer["batchItemFailures"]]
            for body in bodies:
                self._show(body, after=_VISIBILITY_TIMEOUT)

    def _show(self, body: str, after: float) -> None:
        asyncio.get_running_loop().call_later(after, self._visible.put_nowait, body)
