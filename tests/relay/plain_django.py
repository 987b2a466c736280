"""Django's own reset and SMTP backend, knowing nothing of Counterfoil."""

import sys

import django
from django.conf import settings
from django.core.management import call_command
from django.urls import include, path

port, relay_port, key, database = sys.argv[1:]
settings.configure(
    DEBUG=True,
    SECRET_KEY=key,
    ROOT_URLCONF=__name__,
    STATIC_URL="/static/",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": database}},
    INSTALLED_APPS=[
        f"django.contrib.{app}" for app in ("admin", "auth", "contenttypes", "sessions")
    ],
    MIDDLEWARE=["django.contrib.sessions.middleware.SessionMiddleware"],
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}],
    EMAIL_HOST="127.0.0.1",
    EMAIL_PORT=int(relay_port),
    EMAIL_HOST_USER="default",
    EMAIL_HOST_PASSWORD=key,
)
django.setup()

from django.contrib import admin  # noqa: E402
from django.contrib.auth.models import User  # noqa: E402

urlpatterns = [path("", include("django.contrib.auth.urls")), path("admin/", admin.site.urls)]
call_command("migrate", skip_checks=True)
User.objects.create_user("ada", "ada@example.com", "an old password")
call_command("runserver", f"127.0.0.1:{port}", use_reloader=False, skip_checks=True)
