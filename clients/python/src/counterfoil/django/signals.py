"""What became of each email. No page reports it, so this is the way to find out.

The sender is the flow's name, and each has the argument `email`.
"""

from django.dispatch import Signal

# With `receipt`.
email_queued = Signal()
# With `receipt`, whose `decision` says why nothing was sent.
email_held_back = Signal()
# With `error`. After an `UnavailableError` the email may have been queued all the same.
email_failed = Signal()
# With `external_user_id` and `error`, and no sender: once for each verified address, or with no
# `email`. The user is gone by then, so only the receiver can try again.
erasure_failed = Signal()
