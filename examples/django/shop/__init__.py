"""A Django site on django-allauth, whose emails Counterfoil sends."""
