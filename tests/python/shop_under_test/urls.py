from django.contrib import admin
from django.contrib.auth.views import PasswordResetView
from django.http import HttpResponse
from django.urls import include, path

from counterfoil.django.forms import PasswordResetForm
from examples.django.shop import urls as example
from tests.python.shop_under_test import probes

urlpatterns = [
    *example.urlpatterns,
    path("_allauth/", include("allauth.headless.urls")),
    path("app/<path:rest>", lambda request, rest: HttpResponse("A single-page application")),
    path("plain/password_reset/", PasswordResetView.as_view(form_class=PasswordResetForm)),
    path("plain/", include("django.contrib.auth.urls")),
    path("admin/", admin.site.urls),
    path("seen", probes.seen),
]
