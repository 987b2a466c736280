"""Keeps a stranger who signs up with another's address out of the account."""

from typing import Any

from allauth.account.models import EmailAddress
from allauth.account.signals import email_confirmed
from django.contrib import messages
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse

from counterfoil.django.allauth import AccountAdapter


class Adapter(AccountAdapter):
    def pre_login(self, request: HttpRequest, user: Any, **options: Any) -> HttpResponse | None:
        # Before the address is confirmed, only choosing or giving the password leads here.
        request.session["knows_password_of"] = str(user.pk)
        return super().pre_login(request, user, **options)


@receiver(email_confirmed)
def drop_unproven_password(request: HttpRequest, email_address: EmailAddress, **_: object) -> None:
    """Unless this browser knows the password, it may be a stranger's."""
    user = email_address.user
    is_first = EmailAddress.objects.filter(user=user, verified=True).count() == 1
    is_known = request.session.get("knows_password_of") == str(user.pk)
    if is_first and user.has_usable_password() and not is_known:
        user.set_unusable_password()
        user.save(update_fields=["password"])
        messages.warning(
            request,
            "The password was chosen in another browser, so we have removed it."
            " Use “Forgot your password?” to choose one, or sign in with a code.",
        )
