"""Sends the account emails of Django and django-allauth through Counterfoil.

`allauth.AccountAdapter` and `forms.PasswordResetForm` do the sending, and `signals` reports on it.
"""

from ._conf import get_client
from ._sending import send_email
from .middleware import hold_answer

__all__ = ["get_client", "hold_answer", "send_email"]
