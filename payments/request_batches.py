"""Making many requests in one transaction, where a refused one does not touch its neighbours."""

from typing import Any

import msgspec

from payments import requests
from payments.core import Core
from payments.errors import Refusal

# Each request is made in a subtransaction, and PostgreSQL slows down past 64 in one transaction.
LARGEST_BATCH = 50


def checked_in_batch(core: Core, draft: requests.Draft) -> dict[str, Any]:
    """The argument for SQL's `try_request`."""
    try:
        return requests.checked(core, draft)
    except Refusal as refusal:
        return msgspec.structs.asdict(draft) | {"code": refusal.code, "detail": refusal.detail}
