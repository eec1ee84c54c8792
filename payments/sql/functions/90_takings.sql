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

-- Oldest first. With a plain `=`, the planner may walk everyone's entries in search of this
-- account's; with an array and no sorting, only the primary key gives the order.
CREATE OR REPLACE FUNCTION entries_between(account text, after bigint, last bigint, most integer)
RETURNS SETOF entries LANGUAGE plpgsql STABLE SET enable_sort = off SET jit = off AS $$
BEGIN
    RETURN QUERY SELECT * FROM entries
    WHERE account_id = ANY (ARRAY[account]) AND posting_id > after AND posting_id <= last
    ORDER BY account_id, posting_id LIMIT most;
END $$;

-- An account's entries commit in the order of their postings, so counting on from the last one
-- seen misses none. Counts `most` entries at a time, and is true if there are more.
CREATE OR REPLACE FUNCTION count_takings(p_merchant text, zone text, most integer) RETURNS boolean
LANGUAGE plpgsql SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET jit = off AS $$
DECLARE
    mark takings_marks;
    today date;
    midnight timestamptz;
    newest bigint;
    batch_end bigint;
BEGIN
    INSERT INTO takings_marks (merchant_id) VALUES (p_merchant) ON CONFLICT DO NOTHING;
    SELECT * INTO mark FROM takings_marks WHERE merchant_id = p_merchant FOR UPDATE;
    -- Read before the clock, so that none of tomorrow's entries is passed over as counted.
    newest := coalesce((SELECT posting_id FROM entries WHERE account_id = ANY (ARRAY[p_merchant])
        ORDER BY account_id DESC, posting_id DESC LIMIT 1), 0);
    today := (clock_timestamp() AT TIME ZONE zone)::date;
    midnight := today::timestamp AT TIME ZONE zone;
    IF mark.day IS DISTINCT FROM today THEN
        DELETE FROM takings WHERE merchant_id = p_merchant;
        mark.counted_to := (postings_around(midnight, midnight)).after;
    END IF;
    SELECT coalesce(max(posting_id), newest) INTO batch_end
    FROM entries_between(p_merchant, mark.counted_to, newest, most);
    INSERT INTO takings AS t
    SELECT p_merchant, extract(hour FROM p.created_at AT TIME ZONE zone), count(r.id),
        coalesce(sum(r.amount), 0),
        coalesce(sum(r.fee), 0) + coalesce(sum(d.fee * sign(e.amount)::integer), 0),
        coalesce(sum(d.amount * -sign(e.amount)::integer), 0)
    FROM entries_between(p_merchant, mark.counted_to, batch_end, most) e
    CROSS JOIN LATERAL (SELECT * FROM postings WHERE id = e.posting_id LIMIT 1) p
    LEFT JOIN requests r ON p.kind = 'payment' AND r.id = p.subject_id
    LEFT JOIN LATERAL (
        SELECT amount, fee FROM disbursements WHERE p.kind <> 'payment' AND id = p.subject_id LIMIT 1
    ) d ON true
    WHERE p.created_at >= midnight AND p.kind IN ('payment', 'refund', 'refund_released')
    GROUP BY 2
    ON CONFLICT (merchant_id, hour) DO UPDATE SET count = t.count + excluded.count,
        amount = t.amount + excluded.amount, fees = t.fees + excluded.fees,
        refunded = t.refunded + excluded.refunded;
    UPDATE takings_marks SET day = today, counted_to = batch_end WHERE merchant_id = p_merchant;
    RETURN batch_end < newest;
END $$;
