"""SMS, push and webhook delivery."""

from config.section import Section


class NotifySettings(Section):
    pass
