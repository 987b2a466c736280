"""What CloudFormation would make of a part of the template that MiniStack cannot create."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tests.harness.api import Json


@dataclass(frozen=True)
class Evaluation:
    """A resource or an attribute stands for itself, by its name."""

    template: Json
    parameters: Mapping[str, str] = field(default_factory=dict)

    def property(self, resource: str, *path: str) -> Any:
        part = self.template["Resources"][resource]["Properties"]
        for key in path:
            part = part[key]
        return self._value(part)

    def variable(self, function: str, name: str) -> str:
        return str(self.property(function, "Environment", "Variables", f"COUNTERFOIL_{name}"))

    def _value(self, part: object) -> Any:
        match part:
            case {"Ref": str(name)}:
                declared = self.template["Parameters"].get(name, {})
                value = self.parameters.get(name, declared.get("Default", name))
                assert re.fullmatch(declared.get("AllowedPattern", ".*"), str(value)), name
                return value
            case {"Condition": name}:
                return self._value(self.template["Conditions"][name])
            case {"Fn::If": [name, yes, no]}:
                return self._value(yes if self._value({"Condition": name}) else no)
            case {"Fn::Equals": [left, right]}:
                return self._value(left) == self._value(right)
            case {"Fn::Not": [condition]}:
                return not self._value(condition)
            case {"Fn::Sub": str(text)}:
                return self._substitute(text, {})
            case {"Fn::Sub": [text, variables]}:
                return self._substitute(text, variables)
            case dict():
                raise NotImplementedError(part)
        return part

    def _substitute(self, text: str, variables: Json) -> str:
        def value_of(blank: re.Match[str]) -> str:
            return str(self._value(variables.get(blank[1], {"Ref": blank[1]})))

        return re.sub(r"\$\{([^}]+)\}", value_of, text)
