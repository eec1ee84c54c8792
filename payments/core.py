"""What every payments function works with."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from redis.asyncio import Redis

from config.settings import Settings
from payments.credentials import Credentials
from payments.database import Database
from payments.keys import Keyring
from payments.providers.registry import Providers
from payments.transition import Transition


@dataclass(frozen=True)
class Core:
    settings: Settings
    db: Database
    keys: Keyring
    transition: Transition
    credentials: Credentials
    providers: Providers


@asynccontextmanager
async def open_core(settings: Settings, redis: Redis) -> AsyncIterator[Core]:
    async with AsyncExitStack() as cleanup:
        url = settings.database_url.get_secret_value()
        behind_pooler = settings.direct_database_url is not None
        db = await Database.connect(url, settings.database_pool_size, behind_pooler=behind_pooler)
        cleanup.push_async_callback(db.close)
        providers = Providers(settings.providers, redis)
        cleanup.push_async_callback(providers.close)
        yield Core(
            settings,
            db,
            Keyring(settings.keys, settings.active_key),
            Transition(db, settings.limits),
            Credentials(db),
            providers,
        )
