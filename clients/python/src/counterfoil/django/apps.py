from django.apps import AppConfig, apps
from django.conf import settings
from django.core import checks
from django.db.models.signals import pre_delete

from ._conf import check_settings

_MIDDLEWARE = "counterfoil.django.middleware.hand_over_emails"


class CounterfoilConfig(AppConfig):
    name = "counterfoil.django"
    label = "counterfoil"
    verbose_name = "Counterfoil"

    def ready(self) -> None:
        from ._erasure import erase_receipts

        checks.register(check_settings)
        # Django reads the list once every app is ready. A forgotten setting would lose emails.
        if _MIDDLEWARE not in settings.MIDDLEWARE:
            settings.MIDDLEWARE = [_MIDDLEWARE, *settings.MIDDLEWARE]
        if apps.is_installed("django.contrib.auth"):
            # A proxy model is the sender of its own deletions.
            user_model = apps.get_model(settings.AUTH_USER_MODEL)._meta.concrete_model
            for model in apps.get_models():
                if model._meta.concrete_model is user_model:
                    pre_delete.connect(erase_receipts, sender=model)
