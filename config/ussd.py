"""Service codes and aggregators."""

from config.section import Section


class UssdSettings(Section):
    service_code: str = "*384*1#"
