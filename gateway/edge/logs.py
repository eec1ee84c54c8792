"""Structured logs: one JSON object a line, on standard error."""

import logging
import sys

import structlog


def configure_logs(level: str) -> None:
    shared: list[structlog.typing.Processor] = [
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper(fmt="iso", utc=True),
        # Plain tracebacks. Richer ones print local variables, and those hold PINs.
        structlog.processors.format_exc_info,
    ]
    structlog.configure(
        processors=[*shared, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        wrapper_class=structlog.make_filtering_bound_logger(level.upper()),
        logger_factory=structlog.stdlib.LoggerFactory(),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler(sys.stderr)
    handler.addFilter(_without_request_bytes)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processor=structlog.processors.JSONRenderer(), foreign_pre_chain=shared
        )
    )
    # Libraries say nothing below a warning: their debug lines quote URLs and bodies.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    for package in ("gateway", "menus", "payments", "sessions"):
        logging.getLogger(package).setLevel(level.upper())


def _without_request_bytes(record: logging.LogRecord) -> bool:
    """aiohttp's parser errors quote the request, whose URL may hold a secret."""
    error = record.exc_info[1] if record.exc_info else None
    return not type(error).__module__.startswith("aiohttp.http_exceptions")
