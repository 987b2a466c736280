"""SES with its send rate enforced strictly, over every sliding second."""

import threading
import time

from tests.harness.stubs import Answer, Request, Ses, accept

RATE = 14


class StrictSes(Ses):
    def __init__(self) -> None:
        super().__init__(RATE)
        self.on_send = self._admit
        self.receipt_ids: list[str] = []
        self.arrivals: list[float] = []
        self.throttled = 0
        self._lock = threading.Lock()

    def _admit(self, request: Request) -> Answer:
        tags = {tag["Name"]: tag["Value"] for tag in request.json()["EmailTags"]}
        with self._lock:
            now = time.monotonic()
            if len(self.arrivals) >= RATE and now - self.arrivals[-RATE] < 1:
                self.throttled += 1
                refusal = {"message": "Maximum sending rate exceeded."}
                return Answer(429, refusal, "TooManyRequestsException")
            self.receipt_ids.append(tags["receipt_id"])
            self.arrivals.append(now)
        return accept(request)

    def arrival_of(self, receipt_id: str) -> float | None:
        with self._lock:
            return dict(zip(self.receipt_ids, self.arrivals, strict=True)).get(receipt_id)
