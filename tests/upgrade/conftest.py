import itertools
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest

from tests.harness.api import Api
from tests.harness.command import migrate
from tests.harness.mail_server import mail_server
from tests.harness.postgres import Postgres
from tests.harness.waiting import wait_for
from tests.upgrade.formats import FORMATS, restore
from tests.upgrade.history import address
from tests.upgrade.installation import Installation
from tests.upgrade.released import released_program


@dataclass
class Upgraded:
    """The released program and today's both serve the API. No sender runs."""

    installation: Installation
    old: Api
    new: Api
    statuses_during_migration: list[int]


@pytest.fixture(scope="module")
def upgraded(postgres: Postgres, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Upgraded]:
    with mail_server() as mail:
        folder, url = tmp_path_factory.mktemp("upgrade"), postgres.create_database()
        installation = Installation(url, mail, folder, format_=FORMATS[-1])
        restore(installation)
        with installation.serve(released_program(), "api") as old:
            statuses = _migrate_under_traffic(url, old.api)
            with installation.serve(None, "api") as new:
                yield Upgraded(installation, old.api, new.api, statuses)


def _migrate_under_traffic(database_url: str, api: Api) -> list[int]:
    statuses: list[int] = []
    done = threading.Event()

    def keep_busy() -> None:
        for number in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            user = f"/v1/users/during.{number}"
            request = {"flow": "email_verification", "user_id": f"during.{number}"}
            answers = [
                api.put(user, json={"email": address(f"during.{number}")}),
                api.post("/v1/auth-emails", json=request),
                api.get(f"{user}/timeline"),
                api.post(f"{user}/revoke", json={}),
                api.get("/healthz"),
            ]
            statuses.extend(answer.status_code for answer in answers)

    with ThreadPoolExecutor() as threads:
        traffic = threads.submit(keep_busy)
        try:
            wait_for("traffic", lambda: statuses or traffic.done())
            migrate(database_url)
            so_far = len(statuses)
            wait_for("more traffic", lambda: len(statuses) > so_far or traffic.done())
        finally:
            done.set()
        traffic.result()
    return statuses
