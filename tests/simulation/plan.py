"""What one round does. The seed fixes every choice, though not how processes interleave."""

from dataclasses import dataclass
from random import Random

SEND_TIMEOUT = 2.0
LEASE = 3 * SEND_TIMEOUT
ANSWER_TIMEOUT = 6 * SEND_TIMEOUT
RESPONSE_FLOOR = 0.03
REDIRECT_URL = "https://app.example.com/done"
STORED_BRAND = "initech"
BRANDS = ("globex", STORED_BRAND)
# Every finished or relayed email says this, so one search finds any of them in the clear.
PRIVATE_WORD = "confidential"
# Every simulated person has an address here, so one search finds any of them in a log.
DOMAIN = "people.example.org"


@dataclass(frozen=True)
class Plan:
    seed: int
    operations: int
    faults: int
    profile: str | None = None

    @property
    def on_lambda(self) -> bool:
        """Odd seeds deliver through the poller, SQS and the sender; even ones by `serve`."""
        return self.seed % 2 == 1

    @property
    def upgrades(self) -> bool:
        """Every sixth seed starts on the released binary, and keeps to what that can do."""
        return self.seed % 6 == 0

    def describe(self) -> str:
        if self.upgrades:
            return "serve, upgraded under load"
        return "Lambda, with SES and HTTP" if self.on_lambda else "serve, with SMTP and HTTP"

    def random(self, purpose: str) -> Random:
        return Random(f"{self.seed}/{purpose}")

    def command(self) -> str:
        release = " --release" if self.profile == "release" else ""
        sizes = f"--operations {self.operations} --faults {self.faults}"
        return f"python -m tests.simulation {sizes} --seed {self.seed}{release}"
