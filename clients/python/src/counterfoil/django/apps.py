from django.apps import AppConfig, apps
from django.conf import settings
from django.core import checks
from django.db.models.signals import pre_delete

from ._conf import check_settings


class CounterfoilConfig(AppConfig):
    name = "counterfoil.django"
    label = "counterfoil"
    verbose_name = "Counterfoil"

    def ready(self) -> None:
        checks.register(check_settings)
        if apps.is_installed("allauth.account"):
            from .allauth import erase_addresses

            # A proxy model is the sender of its own deletions.
            user_model = apps.get_model(settings.AUTH_USER_MODEL)._meta.concrete_model
            for model in apps.get_models():
                if model._meta.concrete_model is user_model:
                    pre_delete.connect(erase_addresses, sender=model)
