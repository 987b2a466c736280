import os
from pathlib import Path

SECRET_KEY = os.environ["APP_SECRET_KEY"]
ALLOWED_HOSTS = ["127.0.0.1"]
TIME_ZONE = "UTC"
ROOT_URLCONF = "shop.urls"
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": os.environ.get("APP_DATABASE", "shop.sqlite3"),
    }
}
INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "allauth",
    "allauth.account",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [Path(__file__).parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
LOGIN_REDIRECT_URL = "/"
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_EMAIL_VERIFICATION = "mandatory"
ACCOUNT_LOGIN_BY_CODE_ENABLED = True
ACCOUNT_CHANGE_EMAIL = True
ACCOUNT_EMAIL_NOTIFICATIONS = True
# allauth would drop a repeat for three minutes, and say nothing. Counterfoil limits these instead.
ACCOUNT_RATE_LIMITS = {"confirm_email": None}
# For the email to an address that has no account, for which Counterfoil has no flow.
EMAIL_BACKEND = "django.core.mail.backends.console.EmailBackend"

# All that Counterfoil adds.
INSTALLED_APPS += ["counterfoil.django"]
ACCOUNT_ADAPTER = "shop.accounts.Adapter"
COUNTERFOIL_URL = os.environ.get("APP_COUNTERFOIL_URL", "http://127.0.0.1:8080")
COUNTERFOIL_API_KEY = os.environ["APP_COUNTERFOIL_KEY"]
