"""A second deploy: the migration goes first, and its failure keeps the change from serving."""

import re
from pathlib import Path

import pytest

from tests.harness.api import Api
from tests.harness.binaries import ROOT
from tests.stack.stack import Stack, sam_deploy


def test_a_bad_setting_is_rolled_back_and_a_good_one_takes_effect(
    stack: Stack, api: Api, project: Path, parameters: dict[str, str]
) -> None:
    def lifetime(user_id: str) -> int:
        receipt = api.ask(
            "magic_link", user_id=user_id, email=f"{user_id}@example.org", method="code"
        )
        return int(receipt["policy_snapshot"]["rules"]["ttl_seconds"])

    before = len(stack.history())
    with pytest.raises(RuntimeError, match="sam deploy failed"):
        sam_deploy(stack, project, parameters | {"MagicLinkTtl": "soon"})
    assert stack.settle() == "UPDATE_ROLLBACK_COMPLETE"
    assert "COUNTERFOIL_MAGIC_LINK_TTL" in str(stack.history()[before:])
    assert lifetime("before") == 900

    sam_deploy(stack, project, parameters | {"MagicLinkTtl": "5m"})
    assert lifetime("after") == 300
    assert api.user("before")["email"] == "before@example.org"


def test_a_plain_deploy_keeps_every_parameter_and_ships_a_changed_template(
    stack: Stack, project: Path
) -> None:
    """The upgrade in the manual. `--guided` would have saved values that undo later ones."""
    assert "parameter_overrides" not in (ROOT / "samconfig.toml").read_text()
    commands = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/deployment.md").read_text(), re.DOTALL)
    assert not [command for command in commands if "--guided" in command]
    before = stack.describe()["Parameters"]
    (project / "templates/_added.txt").write_text("Added")

    sam_deploy(stack, project, {})

    assert stack.describe()["Parameters"] == before
    assert stack.layer("SenderFunction")["/opt/counterfoil/_added.txt"] == b"Added"
    assert (project / "samconfig.toml").read_text() == (ROOT / "samconfig.toml").read_text()
