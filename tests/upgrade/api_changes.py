"""What a new OpenAPI document breaks for a caller written against an old one.

A request that the old document allowed must still be allowed, and an answer that the new one allows
must have been allowed before, apart from new fields and the exceptions below.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from tests.harness.api import Json

Direction = Literal["request", "answer"]

# A caller meets these only after using a new feature. They go by the old document's schema names.
NEW_VALUES = {"Code": {"request_timeout", "brand_declared"}, "EventType": {"request_refused"}}
NEWLY_NULLABLE = {("AddressTimeline", "email"), ("AddressExport", "email")}

_EVERY_TYPE = frozenset({"array", "boolean", "integer", "null", "number", "object", "string"})
_LOWER_BOUNDS = ("minimum", "minLength", "minItems")
_UPPER_BOUNDS = ("maximum", "maxLength", "maxItems")
_EXACT = ("pattern", "format", "default")
_COMPARED = ("type", "enum", "properties", "required", "items", "additionalProperties")
_WITHOUT_EFFECT = ("description", "example", "examples", "title", "deprecated", "propertyNames")


@dataclass
class Shape:
    """A schema with its references, `allOf` and `oneOf` folded in."""

    name: str = ""
    types: frozenset[str] = _EVERY_TYPE
    values: frozenset[str] | None = None
    # Each field's schema, with the name of the schema that declares it.
    fields: dict[str, tuple[str, Json]] = field(default_factory=dict)
    required: frozenset[str] = frozenset()
    keywords: Json = field(default_factory=dict)


def breaking_changes(old: Json, new: Json) -> list[str]:
    return list(_Comparison(old, new).operations())


def _resolve(document: Json, part: Json) -> Json:
    if "$ref" not in part:
        return part
    _, section, kind, name = part["$ref"].split("/")
    return _resolve(document, document[section][kind][name])


def _shape(document: Json, schema: Json, name: str = "") -> Shape:
    if "$ref" in schema:
        return _shape(document, _resolve(document, schema), schema["$ref"].rpartition("/")[2])
    if "allOf" in schema:
        parts = [_shape(document, part, name) for part in schema["allOf"]]
        return Shape(
            name,
            frozenset.intersection(*(part.types for part in parts)),
            next((part.values for part in parts if part.values is not None), None),
            {key: value for part in parts for key, value in part.fields.items()},
            frozenset.union(*(part.required for part in parts)),
            {key: value for part in parts for key, value in part.keywords.items()},
        )
    if choices := schema.get("oneOf") or schema.get("anyOf"):
        return _either([_shape(document, choice, name) for choice in choices])
    known = {*_LOWER_BOUNDS, *_UPPER_BOUNDS, *_EXACT, *_COMPARED, *_WITHOUT_EFFECT}
    if unknown := schema.keys() - known:
        raise NotImplementedError(f"the comparison does not understand {unknown} in {name}")
    types = schema.get("type", _EVERY_TYPE)
    return Shape(
        name,
        frozenset([types] if isinstance(types, str) else types),
        frozenset(schema["enum"]) if "enum" in schema else None,
        {key: (name, value) for key, value in schema.get("properties", {}).items()},
        frozenset(schema.get("required", [])),
        schema,
    )


def _either(choices: list[Shape]) -> Shape:
    shape, *others = [choice for choice in choices if choice.types != {"null"}]
    if any(other.types - {"integer", "number"} for other in others):
        raise NotImplementedError(f"the comparison does not understand the choice in {shape.name}")
    shape.types = frozenset.union(*(choice.types for choice in choices))
    return shape


@dataclass(frozen=True)
class _Comparison:
    old: Json
    new: Json

    def operations(self) -> Iterator[str]:
        for path, methods in self.old["paths"].items():
            for method, before in methods.items():
                where = f"{method.upper()} {path}"
                if (after := self.new["paths"].get(path, {}).get(method)) is None:
                    yield f"{where}: is gone"
                    continue
                if before["operationId"] != after["operationId"]:
                    yield f"{where}: has another operationId"
                accepted = after.get("security") or []
                if accepted and any(way not in accepted for way in before.get("security") or [{}]):
                    yield f"{where}: needs another key"
                yield from self.parameters(where, before, after)
                yield from self.body(where, before, after)
                yield from self.answers(where, before["responses"], after["responses"])

    def parameters(self, where: str, before: Json, after: Json) -> Iterator[str]:
        old, new = (
            {f"{each['in']} {each['name']}": each for each in operation.get("parameters", [])}
            for operation in (before, after)
        )
        for name in old.keys() - new.keys():
            yield f"{where} {name}: is gone"
        for name, parameter in new.items():
            if parameter.get("required") and not old.get(name, {}).get("required"):
                yield f"{where} {name}: is now required"
            if name in old:
                schemas = old[name]["schema"], parameter["schema"]
                yield from self.schemas(f"{where} {name}", *schemas, "request")

    def body(self, where: str, before: Json, after: Json) -> Iterator[str]:
        old, new = before.get("requestBody", {}), after.get("requestBody", {})
        if new.get("required") and not old.get("required"):
            yield f"{where} body: is now required"
        yield from self.contents(f"{where} body", old, new, "request")

    def answers(self, where: str, old: Json, new: Json) -> Iterator[str]:
        for status in new.keys() - old.keys():
            if f"{status[0]}XX" not in old:
                yield f"{where} {status}: is a new status"
        for status in old:
            if status not in new:
                yield f"{where} {status}: is gone"
                continue
            before, after = _resolve(self.old, old[status]), _resolve(self.new, new[status])
            yield from self.contents(f"{where} {status}", before, after, "answer")

    def contents(self, where: str, old: Json, new: Json, direction: Direction) -> Iterator[str]:
        for kind, before in old.get("content", {}).items():
            if after := new.get("content", {}).get(kind):
                yield from self.schemas(where, before["schema"], after["schema"], direction)
            else:
                yield f"{where}: is no longer {kind}"

    def schemas(
        self, where: str, before: Json, after: Json, direction: Direction, nullable: bool = False
    ) -> Iterator[str]:
        old, new = _shape(self.old, before), _shape(self.new, after)
        if nullable:
            old.types |= {"null"}
        narrow, wide = (old, new) if direction == "request" else (new, old)
        for kind in sorted(narrow.types - wide.types):
            yield f"{where}: {'may no longer' if narrow is old else 'may now'} be {kind}"
        yield from _values(where, old, new, direction)
        yield from _limits(where, narrow, wide)

        for name, (owner, schema) in old.fields.items():
            if name not in new.fields:
                yield f"{where}.{name}: is gone"
                continue
            excepted = direction == "answer" and (owner, name) in NEWLY_NULLABLE
            if excepted:
                old.required -= {name}
            changed = new.fields[name][1]
            yield from self.schemas(f"{where}.{name}", schema, changed, direction, excepted)
        for name in sorted(wide.required - narrow.required):
            yield f"{where}.{name}: {'is now required' if narrow is old else 'may now be absent'}"

        for keyword in ("items", "additionalProperties"):
            inner = [shape.keywords.get(keyword, {}) for shape in (old, new)]
            if direction == "request" and inner[1] is False and inner[0] is not False:
                yield f"{where}: no longer takes other fields"
            elif any(inner) and all(isinstance(each, dict) for each in inner):
                yield from self.schemas(f"{where}[]", inner[0], inner[1], direction)


def _values(where: str, old: Shape, new: Shape, direction: Direction) -> Iterator[str]:
    if old.values is not None and new.values is not None:
        for value in sorted(old.values - new.values):
            yield f"{where}: has lost the value {value}"
    if direction == "request":
        if old.values is None and new.values is not None:
            yield f"{where}: now takes only listed values"
    elif old.values is not None:
        if new.values is None:
            yield f"{where}: may now have any value"
        for value in sorted((new.values or set()) - old.values - NEW_VALUES.get(old.name, set())):
            yield f"{where}: has the new value {value}"


def _limits(where: str, narrow: Shape, wide: Shape) -> Iterator[str]:
    if narrow.values is not None:
        fits: Json = {
            "minLength": min(map(len, narrow.values)),
            "maxLength": max(map(len, narrow.values)),
        }
        if all(re.search(wide.keywords.get("pattern", ""), value) for value in narrow.values):
            fits["pattern"] = wide.keywords.get("pattern")
        narrow.keywords = narrow.keywords | fits
    for keyword, limit in wide.keywords.items():
        other = narrow.keywords.get(keyword)
        if (
            (keyword in _LOWER_BOUNDS and (other is None or other < limit))
            or (keyword in _UPPER_BOUNDS and (other is None or other > limit))
            or (keyword in _EXACT and other != limit)
        ):
            yield f"{where}: has another {keyword}"
