import json
import os

from examples.django.shop.settings import *  # noqa: F403
from examples.django.shop.settings import DATABASES, INSTALLED_APPS

# The admin has the templates of Django's own reset.
INSTALLED_APPS += ["allauth.headless", "django.contrib.admin"]
STATIC_URL = "/static/"
ROOT_URLCONF = "tests.python.shop_under_test.urls"
EMAIL_BACKEND = "tests.python.shop_under_test.probes.EmailBackend"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]

globals().update(json.loads(os.environ["APP_MORE_SETTINGS"]))
DATABASES["default"] |= {"ATOMIC_REQUESTS": globals().get("ATOMIC", False)}
