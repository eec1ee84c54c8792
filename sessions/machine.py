"""One `transitions` machine per flow, shared by all of that flow's dialogues."""

import logging
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from transitions import EventData, Machine, Transition

from sessions.dialogue import Dialogue

# At INFO it writes two lines for every move.
logging.getLogger("transitions").setLevel(logging.WARNING)


class Edge(NamedTuple):
    event: str
    source: str
    target: str


class _Move(Transition):
    """Flows declare no conditions or callbacks, and looking for them is half of a move's cost."""

    def execute(self, event_data: EventData) -> bool:
        event_data.machine.set_state(str(self.dest), event_data.model)
        return True


class _Machine(Machine):
    transition_cls = _Move


class Chart:
    def __init__(self, states: Sequence[str], edges: Iterable[Edge]) -> None:
        self._definition: dict[str, Any] = {
            "states": list(states),
            "initial": states[0],
            "transitions": [list(edge) for edge in edges],
            "auto_transitions": False,
        }
        # Dialogues are not registered as models: that binds every trigger to each one, and would
        # cost more than the rest of a hop.
        self._events = _Machine(model=None, model_attribute="screen", **self._definition).events

    def fire(self, dialogue: Dialogue, event: str) -> None:
        """Move `dialogue.screen`. An event that was not declared there raises."""
        self._events[event].trigger(dialogue)

    def mermaid(self, title: str) -> str:
        from transitions.extensions import GraphMachine

        machine = GraphMachine(graph_engine="mermaid", title=f"title: {title}", **self._definition)
        return str(machine.get_graph().draw(None))
