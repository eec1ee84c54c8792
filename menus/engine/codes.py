"""Which flow a dialled code reaches, and the entries dialled ahead."""

from collections.abc import Mapping

from menus.engine.flow import Flow, FlowError
from menus.engine.hops import Channel, Hop

_MOST_CODE_PARTS = 8


class Directory:
    def __init__(self, main: Flow, by_code: Mapping[str, Flow]) -> None:
        """`main` answers every code that `by_code` does not list."""
        self.main = main
        self.by_name = {main.name: main}
        self._by_code = {_bare(code): flow for code, flow in by_code.items()}
        for flow in by_code.values():
            if self.by_name.setdefault(flow.name, flow) is not flow:
                raise FlowError(f"Two flows are named {flow.name!r}.")

    def find(self, channel: Channel, hop: Hop) -> tuple[Flow, list[str]]:
        own_code = _bare(channel.service_code)
        parts = _bare(hop.dialled or channel.service_code).split("*")
        typed = hop.text.split("*") if channel.cumulative and hop.text else []
        for length in range(min(len(parts), _MOST_CODE_PARTS), 0, -1):
            code = "*".join(parts[:length])
            if code in self._by_code or code == own_code:
                # Some networks give the digits dialled ahead in both places.
                return self._by_code.get(code, self.main), typed or parts[length:]
        return self._by_code.get(own_code, self.main), typed


def _bare(code: str) -> str:
    return code.strip().strip("*#")
