-- The last posting before a time, by bisection, which spares every payment an index on time.
CREATE OR REPLACE FUNCTION posting_before(at timestamptz) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
DECLARE
    low bigint := 0;
    high bigint := (SELECT coalesce(max(id), 0) FROM postings);
    middle bigint;
BEGIN
    WHILE low < high LOOP
        middle := (low + high + 1) / 2;
        IF (SELECT created_at FROM postings WHERE id >= middle ORDER BY id LIMIT 1) < at THEN
            low := middle;
        ELSE
            high := middle - 1;
        END IF;
    END LOOP;
    RETURN low;
END $$;

-- A posting bears the time at which its transaction began, so ids and times can disagree by the
-- length of one. Every posting of the period has an id in (after, last]; so do some others.
CREATE OR REPLACE FUNCTION postings_around(
    since timestamptz, until timestamptz, OUT after bigint, OUT last bigint
) LANGUAGE sql STABLE AS $$
    SELECT posting_before(since - interval '10 minutes'),
        posting_before(until + interval '10 minutes')
$$;

-- An account's entries commit in the order of their postings, so counting on from the last one
-- seen misses none.
CREATE OR REPLACE FUNCTION takings_today(p_merchant text, zone text) RETURNS SETOF takings
LANGUAGE plpgsql SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET jit = off AS $$
DECLARE
    mark takings_marks;
    today date;
    midnight timestamptz;
    newest bigint;
BEGIN
    INSERT INTO takings_marks (merchant_id) VALUES (p_merchant) ON CONFLICT DO NOTHING;
    SELECT * INTO mark FROM takings_marks WHERE merchant_id = p_merchant FOR UPDATE;
    -- Read before the clock, so that none of tomorrow's entries is passed over as counted.
    SELECT coalesce(max(posting_id), 0) INTO newest FROM entries WHERE account_id = p_merchant;
    today := (clock_timestamp() AT TIME ZONE zone)::date;
    midnight := today::timestamp AT TIME ZONE zone;
    IF mark.day IS DISTINCT FROM today THEN
        DELETE FROM takings WHERE merchant_id = p_merchant;
        mark.counted_to := (postings_around(midnight, midnight)).after;
    END IF;
    INSERT INTO takings AS t
    SELECT p_merchant, extract(hour FROM p.created_at AT TIME ZONE zone), count(r.id),
        coalesce(sum(r.amount), 0),
        coalesce(sum(r.fee), 0) + coalesce(sum(d.fee * sign(e.amount)::integer), 0),
        coalesce(sum(d.amount * -sign(e.amount)::integer), 0)
    FROM entries e JOIN postings p ON p.id = e.posting_id
    LEFT JOIN requests r ON p.kind = 'payment' AND r.id = p.subject_id
    LEFT JOIN LATERAL (
        SELECT amount, fee FROM disbursements WHERE p.kind <> 'payment' AND id = p.subject_id LIMIT 1
    ) d ON true
    WHERE e.account_id = p_merchant AND e.posting_id > mark.counted_to AND e.posting_id <= newest
        AND p.created_at >= midnight AND p.kind IN ('payment', 'refund', 'refund_released')
    GROUP BY 2
    ON CONFLICT (merchant_id, hour) DO UPDATE SET count = t.count + excluded.count,
        amount = t.amount + excluded.amount, fees = t.fees + excluded.fees,
        refunded = t.refunded + excluded.refunded;
    UPDATE takings_marks SET day = today, counted_to = newest WHERE merchant_id = p_merchant;
    RETURN QUERY SELECT * FROM takings WHERE merchant_id = p_merchant ORDER BY hour;
END $$;
