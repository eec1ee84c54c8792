import pytest

from simulators.ussd import HTTP_WIRES, WIRES


@pytest.fixture(params=WIRES)
def dialect(request):
    return request.param


@pytest.fixture(params=HTTP_WIRES)
def http_dialect(request):
    return request.param
