-- Counted from the first date, never from the one before, so the 31st returns after February.
CREATE OR REPLACE FUNCTION occurrence_date(starts_on date, frequency text, number integer)
RETURNS date LANGUAGE sql IMMUTABLE AS $$
    SELECT (starts_on + (number - 1) * CASE frequency
        WHEN 'daily' THEN interval '1 day'
        WHEN 'weekly' THEN interval '7 days'
        ELSE interval '1 month' END)::date
$$;

CREATE OR REPLACE FUNCTION due_date(s schedules, number integer)
RETURNS date LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(occurrence_date(s.follows, s.frequency, number + 1),
        occurrence_date(s.starts_on, s.frequency, number))
$$;

-- Nine in the morning on the payer's clock, which no clock change skips or repeats.
CREATE OR REPLACE FUNCTION occurrence_time(s schedules, number integer)
RETURNS timestamptz LANGUAGE sql STABLE AS $$
    SELECT (due_date(s, number) + time '09:00') AT TIME ZONE s.time_zone
$$;

CREATE OR REPLACE FUNCTION notice_time(s schedules) RETURNS timestamptz LANGUAGE sql STABLE AS $$
    SELECT s.next_at - make_interval(hours => CASE s.frequency WHEN 'daily' THEN 12 ELSE 24 END)
$$;

-- Halfway to the date after. Past it a charge is missed, so back charges cannot pile up.
CREATE OR REPLACE FUNCTION last_chance(s schedules) RETURNS timestamptz LANGUAGE sql STABLE AS $$
    SELECT s.next_at + (occurrence_time(s, s.next_number + 1) - s.next_at) / 2
$$;

-- Records what became of the next occurrence and moves on to the one after, or finishes.
CREATE OR REPLACE FUNCTION close_occurrence(
    s schedules, p_outcome text, p_reason text, request text DEFAULT NULL
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO occurrences
    VALUES (s.id, s.next_number, s.next_at, p_outcome, p_reason, request, s.consent_id);
    IF p_outcome <> 'requested' AND p_reason <> 'paused' THEN
        PERFORM announce('schedule.' || p_outcome, s.id, jsonb_build_object(
            'number', s.next_number, 'at', s.next_at, 'amount', s.amount, 'reason', p_reason));
    END IF;
    s.next_number := s.next_number + 1;
    s.next_at := occurrence_time(s, s.next_number);
    UPDATE schedules SET next_number = s.next_number, next_at = s.next_at, noticed = false,
        wake_at = notice_time(s)
    WHERE id = s.id;
    IF s.next_number > s.count OR due_date(s, s.next_number) > s.ends_on THEN
        PERFORM end_schedule(s.id, 'finished', NULL);
    END IF;
END $$;

CREATE OR REPLACE FUNCTION end_schedule(p_id text, p_status text, p_reason text)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE schedules SET status = p_status, reason = p_reason, proposed_amount = NULL,
        next_at = NULL, wake_at = NULL
    WHERE id = p_id AND wake_at IS NOT NULL;
    IF FOUND THEN
        PERFORM announce('schedule.' || p_status, p_id, jsonb_build_object('reason', p_reason));
    END IF;
END $$;

CREATE OR REPLACE FUNCTION hold_schedule(p_id text, p_reason text)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE schedules SET status = 'paused', reason = p_reason WHERE id = p_id AND status = 'active';
    IF FOUND THEN
        PERFORM announce('schedule.paused', p_id, jsonb_build_object('reason', p_reason));
    END IF;
END $$;

-- Why nothing may be agreed or charged between these two now, or null.
CREATE OR REPLACE FUNCTION schedule_obstacle(s schedules) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT CASE
            WHEN EXISTS (SELECT FROM blocks WHERE payer_id = payer.id AND merchant_id = payee.id)
                THEN 'blocked_by_payer'
            WHEN payer.msisdn IS DISTINCT FROM s.msisdn THEN 'number_detached'
            WHEN NOT payer.active THEN 'account_frozen'
            WHEN NOT payee.active OR payee.registered_at IS NULL THEN 'payee_unavailable' END
        FROM accounts payer, accounts payee WHERE payer.id = s.payer_id AND payee.id = s.payee_id);
END $$;
