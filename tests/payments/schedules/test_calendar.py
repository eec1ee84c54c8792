import pytest


@pytest.fixture
async def times(start):
    stack = await start(works=False)

    async def times(starts_on, frequency, zone, numbers, **more):
        rows = await stack.db.rows(
            "SELECT to_char(occurrence_time(jsonb_populate_record(NULL::schedules, $1), n)"
            " AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI') FROM unnest($2::integer[]) n",
            {"starts_on": starts_on, "frequency": frequency, "time_zone": zone} | more,
            numbers,
        )
        return [row[0] for row in rows]

    return times


async def test_the_31st_is_the_last_day_of_a_short_month_and_then_the_31st_again(times):
    assert await times("2027-01-31", "monthly", "Africa/Nairobi", [1, 2, 3, 4, 14]) == [
        "2027-01-31 06:00",
        "2027-02-28 06:00",
        "2027-03-31 06:00",
        "2027-04-30 06:00",
        "2028-02-29 06:00",
    ]


async def test_repeating_a_payment_of_january_31st_keeps_the_31st(times):
    dates = await times("2027-02-28", "monthly", "UTC", [1, 2, 3], follows="2027-01-31")
    assert dates == ["2027-02-28 09:00", "2027-03-31 09:00", "2027-04-30 09:00"]


async def test_nine_in_the_morning_follows_the_payers_clock_changes(times):
    spring = await times("2027-03-13", "daily", "America/New_York", [1, 2, 3])
    assert spring == ["2027-03-13 14:00", "2027-03-14 13:00", "2027-03-15 13:00"]
    autumn = await times("2027-10-31", "weekly", "America/New_York", [1, 2])
    assert autumn == ["2027-10-31 13:00", "2027-11-07 14:00"]
