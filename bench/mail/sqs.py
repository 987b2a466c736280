"""A stand-in for SQS that hands each message over at once, so it adds no polling delay."""

import hashlib
import queue
import uuid

from tests.harness.api import Json
from tests.harness.stubs import Answer, Receiver, Request


class Sqs(Receiver):
    def __init__(self) -> None:
        super().__init__()
        self.bodies: queue.SimpleQueue[str] = queue.SimpleQueue()

    def answer(self, request: Request) -> Answer:
        sent = request.json()
        if "MessageBody" in sent:
            return Answer(content=self._accept(sent))
        if "Entries" not in sent:
            # GetQueueAttributes, with which a function opens its connection at the start.
            return Answer(content={"Attributes": {}})
        accepted = [{"Id": entry["Id"]} | self._accept(entry) for entry in sent["Entries"]]
        return Answer(content={"Successful": accepted, "Failed": []})

    def _accept(self, message: Json) -> Json:
        self.bodies.put(message["MessageBody"])
        digest = hashlib.md5(message["MessageBody"].encode(), usedforsecurity=False).hexdigest()
        return {"MessageId": str(uuid.uuid4()), "MD5OfMessageBody": digest}
