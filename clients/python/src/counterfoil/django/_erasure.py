"""Erasing a deleted user's receipts."""

from django.apps import apps
from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser

from . import signals
from ._backlog import Job, after_commit, describe, logger
from ._conf import client_for_jobs
from .middleware import answer_after


def erase_receipts(instance: AbstractBaseUser, **_: object) -> None:
    client, user_id, addresses = client_for_jobs(), str(instance.pk), _verified_addresses(instance)
    # Another site's user may have the same id, in a brand of its own.
    own = getattr(settings, "COUNTERFOIL_BRAND", None) or "default"
    brands = [own, *getattr(settings, "COUNTERFOIL_OTHER_BRANDS", ())]

    def erase() -> None:
        for brand in brands:
            client.erase_address(external_user_id=user_id, brand=brand)
            # What is left named no user, as an invitation does, or is another account's.
            for email in addresses:
                left = client.iter_address_timeline(email, brand=brand)
                if not any(receipt.get("external_user_id") for receipt in left):
                    client.erase_address(email, brand=brand)

    def give_up(error: Exception) -> None:
        logger.error("A user's receipts were not erased: %s", describe(error))
        for email in addresses or (None,):
            signals.erasure_failed.send_robust(
                None, external_user_id=user_id, email=email, error=error
            )

    job = Job(user_id, erase, give_up)
    after_commit(job, lambda: answer_after(job.done, may_tell=False))


def _verified_addresses(user: AbstractBaseUser) -> list[str]:
    """Anyone can add another's address to an account, and so could erase its receipts."""
    if not apps.is_installed("allauth.account"):
        return []
    addresses = apps.get_model("account.EmailAddress").objects.filter(user=user, verified=True)
    return list(addresses.values_list("email", flat=True))
