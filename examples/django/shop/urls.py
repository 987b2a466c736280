from django.contrib.auth.decorators import login_required
from django.urls import URLPattern, URLResolver, include, path
from django.views.generic import TemplateView

urlpatterns: list[URLPattern | URLResolver] = [
    path("", login_required(TemplateView.as_view(template_name="home.html"))),
    path("accounts/", include("allauth.urls")),
]
