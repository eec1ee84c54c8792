from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from payments.errors import Invalid
from payments.settlement.statement_files import StatementFile

PORTAL = """Account Holder:,A Co-operative
Time Period:,From 01-02-2027 To 13-02-2027

Receipt No.,Completion Time,Details,Transaction Status,Paid In,Withdrawn,Other Party Info,A/C No.
TB1,03-02-2027 14:05:00,Pay Bill from 2547***001,Completed,"1,500.00",,2547***001 - A,inv-7
TB1,03-02-2027 14:05:00,Pay Bill Charge,Completed,,15.00,,
TB2,04-02-2027 09:00:00,Pay Bill,Failed,20.00,,,

TB3,13-02-2027 09:00:00,Business Payment,COMPLETED,0.00,-200.00,254722000001\u00a0\u2013 B,
Total,,,,"1,500.00",215.00,,
"""


def read(text, **options):
    file = StatementFile("f.csv", text.encode(), "KES", "KE", ZoneInfo("Africa/Nairobi"), **options)
    return list(file.lines())


def test_a_portal_export():
    lines = read(PORTAL)
    assert [(x.kind, x.receipt, x.amount, x.reference, x.msisdn) for x in lines] == [
        ("collect", "TB1", 150_000, "inv-7", None),
        ("fee", "TB1", -1_500, None, None),
        ("other", "TB3", -20_000, None, "+254722000001"),
    ]
    assert lines[0].at == datetime(2027, 2, 3, 11, 5, tzinfo=UTC)


def test_a_balance_report_with_its_fees_in_a_column():
    lines = read(
        "balance_transaction_id,created_utc,currency,gross,fee,reporting_category,source_id\n"
        "txn_1,2027-02-03 14:05:00,usd,15.00,0.74,charge,ch_1\n"
        "txn_2,2027-02-03 14:06:00,usd,-2.00,0,fee,\n"
        "txn_3,2027-02-03 14:07:00,usd,-15.00,-0.50,dispute,dp_1\n"
    )
    assert [(x.kind, x.receipt, x.amount, x.currency) for x in lines] == [
        ("collect", "ch_1", 1500, "USD"),
        ("fee", "ch_1", -74, "USD"),
        ("fee", "txn_2", -200, "USD"),
        ("reversal", "dp_1", -1500, "USD"),
        ("fee", "dp_1", 50, "USD"),
    ]
    assert lines[0].at == datetime(2027, 2, 3, 14, 5, tzinfo=UTC)


def test_an_unsigned_refund_is_not_money_coming_in():
    assert read("Id;Date;Type;Amount\n1;2027-02-03;Refund;20,50")[0].amount == -2_050


def test_an_ambiguous_date_is_named_until_the_order_is_given():
    text = "Receipt,Date,Amount\nTB1,03/02/2027,20"
    with pytest.raises(Invalid, match="Line 2: '03/02/2027' could have the day or the month"):
        read(text)
    assert read(text, day_first=False)[0].at.month == 3


def test_every_unreadable_row_is_named():
    with pytest.raises(Invalid) as refused:
        read(
            "Receipt,Date,Status,Paid In,Withdrawn\n"
            "1.23457E+11,2027-02-03,Completed,20,\n"
            "TB2,2027-02-03,Completed,20,\n"
            "TB3,2027-02-03,Held,20,\n"
            "TB4,2027-02-03,Completed,20,5\n"
            ",2027-02-03,Completed,20,\n"
            "TB6,2027-02-03,Completed\n"
        )
    named = [fault.partition(":")[0] for fault in refused.value.detail.splitlines()[1:]]
    assert named == ["Line 2", "Line 4", "Line 5", "Line 6", "Line 7"]
