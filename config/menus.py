"""How dialogues behave. docs/menus.md explains each setting."""

from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from config.section import Section

# Choices are numbered from 1 to 50 at most, so these can never be mistaken for one.
NavigationKey = Annotated[str, StringConstraints(pattern=r"^(0[0-9]?|[6-9][0-9]|[*#]{1,2})$")]
ServiceCode = Annotated[str, StringConstraints(pattern=r"^(\*[0-9]+)+#$")]
FlowPath = Annotated[str, StringConstraints(pattern=r"^[\w.]+:\w+$")]


class MenuSettings(Section):
    default_language: Literal["en", "sw", "fr"] = "en"
    back_key: NavigationKey = "0"
    home_key: NavigationKey = "00"
    more_key: NavigationKey = "98"
    # Longer than a network keeps a dialogue open, and so also the time allowed for resuming one.
    dialogue_lifetime_s: Annotated[int, Field(ge=180)] = 300
    # Service code to "module:name".
    flows: dict[ServiceCode, FlowPath] = {}  # noqa: RUF012

    @model_validator(mode="after")
    def _keys_differ(self) -> Self:
        if len({self.back_key, self.home_key, self.more_key}) < 3:
            raise ValueError("back_key, home_key and more_key must all differ")
        return self
