"""Django's own password reset."""

from typing import Any

from django.conf import settings
from django.contrib.auth import forms
from django.core.mail import EmailMultiAlternatives
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.urls import reverse

from counterfoil.types import AuthEmailRequest

from ._own_emails import with_own_email
from ._sending import send_email
from .middleware import hold_answer


class PasswordResetForm(forms.PasswordResetForm):
    """For `PasswordResetView.as_view(form_class=PasswordResetForm)`."""

    confirm_url_name = "password_reset_confirm"
    request: HttpRequest | None = None

    def save(self, *arguments: Any, **options: Any) -> None:
        self.request = options.get("request")
        hold_answer()
        super().save(*arguments, **options)

    def send_mail(
        self,
        subject_template_name: str,
        email_template_name: str,
        context: dict[str, Any],
        from_email: str | None,
        to_email: str,
        html_email_template_name: str | None = None,
    ) -> None:
        def render() -> EmailMultiAlternatives:
            subject = render_to_string(subject_template_name, context).strip()
            text = render_to_string(email_template_name, context)
            message = EmailMultiAlternatives(subject, text, from_email, [to_email])
            if html_email_template_name:
                html = render_to_string(html_email_template_name, context)
                message.attach_alternative(html, "text/html")
            return message

        send_email(**with_own_email(self.counterfoil_request(to_email, context), render))

    def counterfoil_request(self, email: str, context: dict[str, Any]) -> AuthEmailRequest:
        """Override this to add a `brand` or `variables`."""
        parts = {"uidb64": context["uid"], "token": context["token"]}
        path = reverse(self.confirm_url_name, kwargs=parts)
        return {
            "flow": "password_reset",
            "email": email,
            "external_user_id": str(context["user"].pk),
            "external_link": f"{context['protocol']}://{context['domain']}{path}",
            "ttl_seconds": settings.PASSWORD_RESET_TIMEOUT,
            # Django has no such notion, and writes only to active users. As unverified, an owner
            # could be locked out by a stranger who spends the limit.
            "verified": True,
            "client_ip": self.request.META.get("REMOTE_ADDR") if self.request else None,
        }
