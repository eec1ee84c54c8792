"""One module per aggregator's wire format."""

from config.ussd import DialectName
from gateway.ussd.dialects import (
    africastalking,
    arkesel,
    beem,
    flares,
    hubtel,
    mtn,
    nalo,
    truroute,
)
from gateway.ussd.dialects.base import Dialect

DIALECTS: dict[DialectName, Dialect] = {
    "africastalking": africastalking.DIALECT,
    "hubtel": hubtel.DIALECT,
    "arkesel": arkesel.DIALECT,
    "nalo": nalo.DIALECT,
    "beem": beem.DIALECT,
    "truroute": truroute.DIALECT,
    "flares": flares.DIALECT,
    "mtn": mtn.DIALECT,
}
