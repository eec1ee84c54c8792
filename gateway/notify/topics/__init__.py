"""What each outbox topic tells, and to whom. Every module here adds its topics to the table."""

import pkgutil
from importlib import import_module

from gateway.notify.topics.base import TOPICS

__all__ = ["TOPICS"]

for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
