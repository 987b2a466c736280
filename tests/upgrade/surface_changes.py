"""What a release takes away from an operator: names, parts of the stack, and migrations."""

from collections.abc import Iterable, Iterator, Mapping

import yaml

from tests.harness.api import Json


def gone(kind: str, old: Iterable[str], new: Iterable[str]) -> list[str]:
    if not (before := set(old)):
        raise ValueError(f"found no released {kind}, so there is nothing to compare")
    return [f"{kind} {name} is gone" for name in sorted(before - set(new))]


def read_template(text: str) -> Json:
    """This loader leaves every scalar as text, and passes over tags such as `!Ref`."""
    return dict(yaml.load(text, Loader=yaml.BaseLoader))


def stack_changes(old: Json, new: Json) -> Iterator[str]:
    yield from gone("parameter", old["Parameters"], new["Parameters"])
    yield from gone("output", old["Outputs"], new["Outputs"])
    # CloudFormation would delete a renamed resource, be it a database, a key or the API.
    yield from gone("resource", old["Resources"], new["Resources"])
    for name, after in new["Parameters"].items():
        if (before := old["Parameters"].get(name)) is None:
            if after.get("Default") != "":
                yield f"the new parameter {name} does not default to empty"
            continue
        for key in sorted((before.keys() | after.keys()) - {"Description"}):
            if before.get(key) != after.get(key):
                yield f"parameter {name} has another {key}"


def migration_changes(old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[str]:
    """Each maps a path under `migrations/` to its text."""
    released = sorted(path for path in old if path.startswith("sql/"))
    added = sorted(path for path in new.keys() - old.keys() if path.startswith("sql/"))
    for path in released:
        if new.get(path) != old[path]:
            yield f"the released {path} has changed"
    for path in added:
        if _number(path) <= _number(released[-1]):
            yield f"{path} comes before a released migration, so an upgrade would skip it"
    # The schema's version is what makes a deploy migrate, and keeps an older `migrate` away.
    for path in sorted(old.keys() | new.keys()):
        if path.startswith("functions/") and old.get(path) != new.get(path) and not added:
            yield f"{path} has changed without a new migration"


def _number(path: str) -> int:
    return int(path.removeprefix("sql/").partition("_")[0])
