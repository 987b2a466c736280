"""The inbox of `counterfoil dev`, for an application's own tests."""

from typing import TypedDict

from ._calls import Call, operation

_LONGEST_WAIT = 60


InboxMessage = TypedDict(
    "InboxMessage",
    {
        "id": int,
        "receipt_id": str,
        "from": str,
        "to": str,
        "subject": str,
        "link": str | None,
        "code": str | None,
        "text": str,
        "html": str,
        "received_at": str,
    },
)


class Inbox:
    @operation
    @staticmethod
    def wait_for_email(
        *,
        to: str | None = None,
        receipt_id: str | None = None,
        after: int | None = None,
        wait: float = 10,
    ) -> Call[InboxMessage]:
        """The newest email that matches, or `TimeoutError` if none comes in `wait` seconds.

        `after` is the `id` of an email that you have already seen.
        """
        if not 0 <= wait <= _LONGEST_WAIT:
            raise ValueError(f"wait must be from 0 to {_LONGEST_WAIT} seconds")

        def newest(answer: dict[str, list[InboxMessage]]) -> InboxMessage:
            if not answer["messages"]:
                raise TimeoutError(f"no such email reached the inbox in {wait:g} seconds")
            return answer["messages"][0]

        query = {"to": to, "receipt_id": receipt_id, "after": after, "wait": f"{wait * 1000:.0f}ms"}
        return Call("GET", "/inbox/messages", query=query, held_for=wait, read=newest)
