"""A stand-in for SES that enforces its send rate strictly, over every sliding second."""

import json
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

RATE = 14


class Ses(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.receipt_ids: list[str] = []
        self.arrivals: list[float] = []
        self.throttled = 0
        self._lock = threading.Lock()

    def admit(self, receipt_id: str) -> bool:
        with self._lock:
            now = time.monotonic()
            if len(self.arrivals) >= RATE and now - self.arrivals[-RATE] < 1:
                self.throttled += 1
                return False
            self.receipt_ids.append(receipt_id)
            self.arrivals.append(now)
            return True

    def arrival_of(self, receipt_id: str) -> float | None:
        with self._lock:
            return dict(zip(self.receipt_ids, self.arrivals, strict=True)).get(receipt_id)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Ses

    def do_GET(self) -> None:
        if self.path != "/v2/email/account":
            return self._answer(404, {}, "NotFoundException")
        quota = {"Max24HourSend": 50_000, "MaxSendRate": RATE, "SentLast24Hours": 0}
        account = {"SendQuota": quota, "SendingEnabled": True, "ProductionAccessEnabled": True}
        return self._answer(200, account)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path != "/v2/email/outbound-emails":
            return self._answer(404, {}, "NotFoundException")
        tags = {tag["Name"]: tag["Value"] for tag in json.loads(body)["EmailTags"]}
        if self.server.admit(tags["receipt_id"]):
            return self._answer(200, {"MessageId": str(uuid.uuid4())})
        refusal = {"message": "Maximum sending rate exceeded."}
        return self._answer(429, refusal, "TooManyRequestsException")

    def _answer(self, status: int, content: object, error: str | None = None) -> None:
        body = json.dumps(content).encode()
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        if error:
            self.send_header("X-Amzn-ErrorType", error)
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def ses_stand_in() -> Iterator[Ses]:
    with Ses() as ses:
        threading.Thread(target=ses.serve_forever).start()
        try:
            yield ses
        finally:
            ses.shutdown()
