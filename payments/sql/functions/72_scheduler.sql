-- Why the charges since the payer last agreed show that there is no point in another, or null.
CREATE OR REPLACE FUNCTION failing_schedule(s schedules) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT CASE
            WHEN bool_or(unpaid AND code IN ('card_expired', 'card_details_wrong', 'no_account'))
                THEN 'source_failed'
            WHEN count(*) FILTER (WHERE unpaid) = 3 THEN 'unpaid' END
        FROM (
            SELECT r.status NOT IN ('paid', 'processing') AS unpaid, (
                SELECT code FROM attempts WHERE request_id = r.id AND channel = 'schedule'
                ORDER BY id LIMIT 1
            ) FROM occurrences o JOIN requests r ON r.id = o.request_id
            WHERE o.schedule_id = s.id
                AND o.number >= (SELECT from_number FROM consents WHERE id = s.consent_id)
            ORDER BY o.number DESC LIMIT 3
        ) AS latest);
END $$;

-- Takes one step on a locked schedule that has woken. True if that step is to charge it.
CREATE OR REPLACE FUNCTION step_schedule(s schedules) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    obstacle CONSTANT text := CASE WHEN s.status = 'paused' THEN 'paused'
        ELSE coalesce(schedule_obstacle(s), failing_schedule(s)) END;
    -- However late the notice, the payer has an hour in which to act on it.
    charge_at CONSTANT timestamptz :=
        greatest(s.next_at, now() + make_interval(hours => (NOT s.noticed)::integer));
BEGIN
    IF s.status = 'proposed' THEN
        PERFORM end_schedule(s.id, 'expired', NULL);
    ELSIF obstacle = 'blocked_by_payer' THEN
        PERFORM end_schedule(s.id, 'cancelled', obstacle);
    ELSIF obstacle IN ('number_detached', 'source_failed', 'unpaid') THEN
        PERFORM hold_schedule(s.id, obstacle);
    ELSIF obstacle IS NOT NULL AND s.next_at > now() THEN
        UPDATE schedules SET wake_at = next_at WHERE id = s.id;
    ELSIF obstacle IS NOT NULL THEN
        PERFORM close_occurrence(
            s, CASE obstacle WHEN 'paused' THEN 'skipped' ELSE 'missed' END, obstacle);
    ELSIF charge_at > last_chance(s) THEN
        PERFORM close_occurrence(s, 'missed', 'too_late');
    ELSIF NOT s.noticed THEN
        UPDATE schedules SET noticed = true, wake_at = charge_at WHERE id = s.id;
        PERFORM announce('schedule.upcoming', s.id, jsonb_build_object(
            'number', s.next_number, 'at', charge_at, 'amount', s.amount));
    ELSE
        RETURN true;
    END IF;
    RETURN false;
END $$;

-- Locks a batch that no other scheduler holds. Those to charge stay locked for request_occurrences.
CREATE OR REPLACE FUNCTION wake_schedules(most integer)
RETURNS TABLE (id text, to_charge boolean, payable_s integer) LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off AS $$
DECLARE
    s schedules;
BEGIN
    FOR s IN
        SELECT * FROM schedules WHERE wake_at <= now() ORDER BY wake_at LIMIT most
        FOR NO KEY UPDATE SKIP LOCKED
    LOOP
        id := s.id;
        to_charge := step_schedule(s);
        payable_s := greatest(3600, extract(epoch FROM last_chance(s) - now()));
        RETURN NEXT;
    END LOOP;
END $$;

-- Each of `drafts` is an argument for try_request. Returns the requests made; one that is
-- refused is recorded as missed.
CREATE OR REPLACE FUNCTION request_occurrences(drafts jsonb, rules jsonb)
RETURNS TABLE (schedule_id text, request_id text) LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off AS $$
DECLARE
    draft jsonb;
    refusal text;
BEGIN
    PERFORM lock_people(drafts);
    FOR draft IN SELECT jsonb_array_elements(drafts) LOOP
        schedule_id := draft ->> 'origin_id';
        SELECT id, code INTO request_id, refusal FROM try_request(draft, rules);
        IF refusal IS NULL THEN
            RETURN NEXT;
        END IF;
        PERFORM close_occurrence(
            s, CASE WHEN refusal IS NULL THEN 'requested' ELSE 'missed' END, refusal, request_id)
        FROM schedules s WHERE s.id = schedule_id;
    END LOOP;
END $$;
