from collections.abc import Iterator

import pytest

from tests.harness.postgres import Postgres
from tests.upgrade.installation import Installation, upgrade


@pytest.fixture(scope="module")
def upgraded(
    postgres: Postgres, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Installation]:
    with upgrade(postgres, tmp_path_factory.mktemp("upgrade")) as installation:
        yield installation
