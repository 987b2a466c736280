"""Requests as values, which the synchronous and the asynchronous client each carry out."""

import re
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Any, Generic, ParamSpec, Protocol, Self, TypeVar, overload
from urllib.parse import quote
from uuid import UUID, uuid4

P = ParamSpec("P")
T = TypeVar("T")

Id = str | int | UUID

# The API refuses these too, but would never see them: they lead to another route.
_CHANGES_A_PATH = re.compile(r"[\x00-\x1f\x7f-\x9f@/\\?#%]|\A(\.{0,2}|batch|lookup)\Z")


def segment(name: str, value: Id) -> str:
    """An id as one segment of a path."""
    # Otherwise a missing id would name the user "None".
    if isinstance(value, bool) or not isinstance(value, Id):
        raise TypeError(f"{name} must be a string, an integer or a UUID")
    if _CHANGES_A_PATH.search(str(value)):
        raise ValueError(
            f"{name} must not be empty, '.', '..', 'batch' or 'lookup',"
            " or hold a control character or any of @ / \\ ? # %"
        )
    return quote(str(value), safe="")


@dataclass(frozen=True, repr=False)
class Call(Generic[T]):
    """A request that answers a `T`. Every try sends exactly this."""

    method: str
    path: str
    body: object = None
    query: Mapping[str, object] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    # Seconds for which the server may hold the request on purpose, on top of the deadline.
    held_for: float = 0
    read: Callable[[Any], T] = lambda answer: answer


def once(path: str, body: object, key: str | None) -> Call[Any]:
    """A POST that takes effect once, however many tries it needs."""
    if key is not None and not re.fullmatch(r"[!-~]{1,255}", key):
        raise ValueError("idempotency_key must be 1 to 255 visible ASCII characters")
    return Call("POST", path, body, headers={"Idempotency-Key": key or str(uuid4())})


@dataclass(frozen=True, repr=False)
class Listing(Generic[T]):
    """A list of `T` that comes in pages, under the key `items`."""

    call: Call[Any]
    items: str

    def after(self, page: Mapping[str, Any]) -> Self | None:
        cursor = page.get("next_cursor")
        # The feed always has a cursor, and has caught up when that stands still.
        if cursor is None or cursor == self.call.query.get("after"):
            return None
        return replace(self, call=replace(self.call, query={**self.call.query, "after": cursor}))


class Sync(Protocol):
    def _run(self, call: Call[T]) -> T: ...
    def _walk(self, listing: Listing[T]) -> Iterator[T]: ...


class Async(Protocol):
    async def _run(self, call: Call[T]) -> T: ...
    def _walk(self, listing: Listing[T]) -> AsyncIterator[T]: ...


class operation(Generic[P, T]):
    """Turns a function that describes a call into a method of either client that makes it."""

    def __init__(self, describe: Callable[P, Call[T]]) -> None:
        self.describe = describe

    @overload
    def __get__(self, client: None, owner: type) -> Callable[P, Call[T]]: ...
    @overload
    def __get__(self, client: Async, owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    @overload
    def __get__(self, client: Sync, owner: type) -> Callable[P, T]: ...
    def __get__(self, client: Sync | Async | None, owner: type) -> Callable[P, object]:
        return self.describe if client is None else _bind(self.describe, client._run)


class paged(Generic[P, T]):
    """As `operation`, for a method that iterates over a whole list."""

    def __init__(self, describe: Callable[P, Listing[T]]) -> None:
        self.describe = describe

    @overload
    def __get__(self, client: None, owner: type) -> Callable[P, Listing[T]]: ...
    @overload
    def __get__(self, client: Async, owner: type) -> Callable[P, AsyncIterator[T]]: ...
    @overload
    def __get__(self, client: Sync, owner: type) -> Callable[P, Iterator[T]]: ...
    def __get__(self, client: Sync | Async | None, owner: type) -> Callable[P, object]:
        return self.describe if client is None else _bind(self.describe, client._walk)


def _bind(describe: Callable[P, T], carry_out: Callable[[T], object]) -> Callable[P, object]:
    @wraps(describe)
    def method(*arguments: P.args, **fields: P.kwargs) -> object:
        return carry_out(describe(*arguments, **fields))

    return method
