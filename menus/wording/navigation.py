"""What the engine itself says, in any flow."""

from menus.language import N_

BACK = N_("Back")
HOME = N_("Home")
MORE = N_("More")

NOT_A_CHOICE = N_("Not a choice.")
NOT_A_PIN = N_("A PIN has 4 to 6 digits.")
EMPTY = N_("Type an answer.")
TOO_LONG = N_("At most {most} characters.")

RESUME = N_("Your last session was cut off.")
CONTINUE = N_("Continue")
START_AGAIN = N_("Start again")

EXPIRED = N_(
    "This session has ended. If it made a payment, an SMS will follow. You can dial again."
)
BUSY = N_("The service is busy. Please dial again in a moment.")
UNCONFIRMED = N_("This is not confirmed. If it was paid, an SMS will follow. Dial {code} to check.")
