from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.harness.command import DevServer, dev
from tests.harness.ports import free_port
from tests.typescript.node import CLIENT, run


@pytest.fixture(scope="package")
def site_url() -> str:
    return f"http://127.0.0.1:{free_port()}"


@pytest.fixture(scope="package")
def server(tmp_path_factory: pytest.TempPathFactory, site_url: str) -> Iterator[DevServer]:
    folder = tmp_path_factory.mktemp("typescript")
    (templates := folder / "templates").mkdir()
    (templates / "counterfoil.toml").write_text('[brands.globex]\nproduct_name = "Globex"\n')
    chosen = {
        "ALLOWED_REDIRECTS": f"{site_url},http://127.0.0.1:3000",
        "TEMPLATES_DIR": str(templates),
        "PASSWORD_RESET_COOLDOWN": "3s",
    }
    with dev(folder / "dev.log", chosen) as running:
        yield running


@pytest.fixture(scope="package")
def package(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The archive from `npm pack`, which also builds the client in place."""
    folder = tmp_path_factory.mktemp("package")
    run("npm", "pack", "--pack-destination", folder, cwd=CLIENT)
    return next(folder.glob("*.tgz"))
