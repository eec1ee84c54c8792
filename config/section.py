"""The base of every group of settings."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    # A misspelt key is an error, since ignoring it would leave a default silently in force.
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)
