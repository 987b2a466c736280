"""Sending the site's own emails, in place of Counterfoil's templates."""

from base64 import b64encode
from collections.abc import Callable
from email import message_from_bytes, policy
from email.message import MIMEPart
from email.utils import parseaddr

from django.conf import settings
from django.core.mail import EmailMessage

from counterfoil.types import Attachment, AuthEmailRequest, Content

from ._backlog import describe, logger

UNWRITTEN = "Counterfoil's template is used for %s, since the site's own email failed: %s"


def with_own_email(
    fields: AuthEmailRequest, render: Callable[[], EmailMessage]
) -> AuthEmailRequest:
    if not getattr(settings, "COUNTERFOIL_OWN_EMAILS", False) or fields.get("content"):
        return fields
    try:
        message = render()
        own: AuthEmailRequest = {
            "content": _content_of(message),
            "from_name": parseaddr(str(message.from_email))[0],
            "reply_to": ", ".join(map(str, message.reply_to)),
        }
    except Exception as error:
        logger.error(UNWRITTEN, fields.get("flow"), describe(error))
        return fields
    return own | fields


def _content_of(message: EmailMessage) -> Content:
    """By way of MIME, since Django has several ways to add an alternative or an attachment."""
    parsed = message_from_bytes(message.message().as_bytes(), policy=policy.default)
    text, html = parsed.get_body(("plain",)), parsed.get_body(("html",))
    others = [it for it in parsed.walk() if not it.is_multipart() and it not in (text, html)]
    return {
        "subject": str(message.subject),
        "text": None if text is None else text.get_content(),
        "html": None if html is None else html.get_content(),
        "attachments": [_attachment(part) for part in others],
    }


def _attachment(part: MIMEPart) -> Attachment:
    content, charset = part.get_payload(decode=True), part.get_content_charset()
    assert isinstance(content, bytes)
    return {
        "filename": part.get_filename("attachment"),
        "content_type": part.get_content_type() + (f"; charset={charset}" if charset else ""),
        "base64": b64encode(content).decode(),
        "content_id": part["Content-ID"],
    }
