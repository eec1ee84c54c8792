"""The example flow on anysd and Flask, for gunicorn."""

import re

from anysd import FormFlow, NavigationController, NavigationMenu
from flask import Flask, request

_VALID = {1: r"0[17]\d{8}", 2: r"\d+(\.\d\d?)?", 3: "1"}


def validate(step: int, entry: str, **_: object) -> tuple[bool, None]:
    return re.fullmatch(_VALID.get(step, ".*"), entry) is not None, None


form = FormFlow(
    {
        "1": {"name": "NUMBER", "menu": "CON Phone number:"},
        "2": {"name": "AMOUNT", "menu": "CON Amount:"},
        "3": {"name": "CONFIRM", "menu": "CON Buy KES {AMOUNT} for {NUMBER}?\n1 Confirm\n2 Cancel"},
        "4": {"name": "DONE", "menu": "END Ordered KES {AMOUNT} for {NUMBER}."},
    },
    validate,
)
home = NavigationMenu(name="home", title="Airtime")
NavigationMenu(name="buy", title="Buy airtime", parent=home, next_form=form)
app = Flask(__name__)


@app.post("/ussd")
def hop() -> str:
    fields = request.form
    controller = NavigationController(
        home, fields["phoneNumber"], fields["sessionId"], fields["text"], False, None
    )
    return str(controller.navigate())
