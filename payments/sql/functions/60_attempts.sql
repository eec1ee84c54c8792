-- Entry points switch off sequential scans, since their plans are cached while tables are small.

CREATE OR REPLACE FUNCTION is_live(status text) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT status IN ('queued', 'sent', 'pending', 'unknown')
$$;

-- Each provider's workers listen on a channel of their own, so that an attempt wakes no others.
CREATE OR REPLACE FUNCTION wake_providers() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify('attempts:' || provider, '') FROM added GROUP BY provider;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER wake_workers AFTER INSERT ON attempts
    REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION wake_providers();

-- The attempt's request is locked first, as the transition does.
CREATE OR REPLACE FUNCTION lock_attempt(p_id text) RETURNS attempts LANGUAGE plpgsql AS $$
DECLARE
    a attempts;
BEGIN
    PERFORM FROM requests WHERE id = (SELECT request_id FROM attempts WHERE id = p_id)
    FOR NO KEY UPDATE;
    SELECT * INTO a FROM attempts WHERE id = p_id FOR NO KEY UPDATE;
    RETURN a;
END $$;

-- How many of the `wanted` polls the provider's budget allows now. It saves up one second's worth.
CREATE OR REPLACE FUNCTION spend_polls(p_provider text, wanted integer, per_s double precision)
RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    saved double precision;
BEGIN
    INSERT INTO poll_budgets AS b VALUES (p_provider, greatest(per_s, 1), clock_timestamp())
    ON CONFLICT (provider) DO UPDATE SET at = excluded.at, tokens = least(excluded.tokens,
        b.tokens + per_s * greatest(extract(epoch FROM excluded.at - b.at), 0))
    RETURNING tokens INTO saved;
    wanted := least(wanted, floor(saved));
    UPDATE poll_budgets SET tokens = tokens - wanted WHERE provider = p_provider;
    RETURN wanted;
END $$;

-- Leases due attempts, each as a payments.settlement.attempts.Leased.
CREATE OR REPLACE FUNCTION take_attempts(
    p_provider text, places integer, poll_places integer, polls_per_s double precision,
    lease_s double precision
) RETURNS SETOF jsonb LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off AS $$
DECLARE
    halted CONSTANT boolean := sends_halted();
    polled text[] := ARRAY(
        SELECT id FROM attempts
        WHERE provider = p_provider AND due_at <= now() AND status <> 'queued' AND NOT nudged
        ORDER BY due_at LIMIT poll_places FOR NO KEY UPDATE SKIP LOCKED);
    started text[];
BEGIN
    IF polled <> '{}' THEN
        polled := polled[:spend_polls(p_provider, cardinality(polled), polls_per_s)];
    END IF;
    started := ARRAY(
        SELECT id FROM attempts
        WHERE provider = p_provider AND due_at <= now() AND (status = 'queued' OR nudged)
            AND NOT (halted AND status = 'queued')
        ORDER BY due_at LIMIT places - cardinality(polled) FOR NO KEY UPDATE SKIP LOCKED);
    IF polled || started = '{}' THEN
        RETURN;
    END IF;
    RETURN QUERY WITH taken AS (
        -- One found in `sent` lost its worker, before or after the call.
        UPDATE attempts SET fence = fence + 1, leased = true, nudged = false,
            due_at = now() + make_interval(secs => lease_s),
            status = CASE WHEN status = 'sent' THEN 'unknown' ELSE status END,
            category = CASE WHEN status = 'sent' THEN 'unknown' ELSE category END,
            code = CASE WHEN status = 'sent' THEN 'unconfirmed' ELSE code END
        WHERE id = ANY (polled || started) RETURNING *
    )
    SELECT to_jsonb(a) || jsonb_build_object(
        'is_poll', a.id = ANY (polled),
        'age_s', extract(epoch FROM now() - a.created_at),
        'key_age_s', coalesce(extract(epoch FROM now() - a.first_sent_at), 0),
        'request_expired', a.operation = 'collect' AND r.expires_at <= now(),
        'description', coalesce(r.description, initcap(nullif(a.operation, 'collect')), 'Payment'),
        'original', (SELECT to_jsonb(o) FROM attempts o WHERE o.id = a.original_id))
    FROM taken a LEFT JOIN requests r ON r.id = a.request_id;
END $$;

-- Commits before each send. False if the lease has passed to another, or sends are halted.
CREATE OR REPLACE FUNCTION begin_send(p_id text, p_fence integer, p_sends integer, prepared text)
RETURNS boolean LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    UPDATE attempts SET status = CASE WHEN status = 'queued' THEN 'sent' ELSE status END,
        sends = p_sends, provider_ref = coalesce(provider_ref, prepared),
        first_sent_at = coalesce(first_sent_at, now())
    WHERE id = p_id AND fence = p_fence AND is_live(status) AND NOT EXISTS (SELECT FROM halt);
    RETURN FOUND;
END $$;

-- Keeps the provider's handles, whoever holds the lease. False, with nothing kept, if they show
-- that the report is about another attempt.
CREATE OR REPLACE FUNCTION learn(a attempts, report jsonb) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    new_ref CONSTANT text := report ->> 'provider_ref';
    receipt_taken CONSTANT boolean := EXISTS (
        SELECT FROM attempts WHERE receipt = report ->> 'receipt' AND provider = a.provider
            AND operation = a.operation AND id <> a.id);
BEGIN
    IF (receipt_taken AND new_ref IS NULL) OR EXISTS (
        SELECT FROM attempts WHERE provider_ref = new_ref AND provider = a.provider
            AND operation = a.operation AND id <> a.id
    ) THEN
        UPDATE attempts SET hint = NULL WHERE id = a.id;
        RETURN false;
    END IF;
    UPDATE attempts SET provider_ref = coalesce(provider_ref, new_ref),
        receipt = coalesce(receipt, CASE WHEN NOT receipt_taken THEN report ->> 'receipt' END),
        accepted = accepted OR report ->> 'state' IN ('pending', 'succeeded'),
        saved_instrument = coalesce(nullif(report -> 'saved_instrument', 'null'), saved_instrument),
        detail = coalesce(nullif(report ->> 'detail', ''), detail)
    WHERE id = a.id;
    RETURN true;
END $$;

-- Gives the lease back. `p_status` is null to leave it as it is, and `delay_s` to stop asking.
CREATE OR REPLACE FUNCTION put_back(
    p_id text, p_fence integer, report jsonb, p_status text, p_sends integer,
    delay_s double precision
) RETURNS void LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    a attempts;
BEGIN
    SELECT * INTO a FROM attempts WHERE id = p_id FOR NO KEY UPDATE;
    IF NOT learn(a, report) THEN
        p_status := CASE WHEN a.status = 'sent' THEN 'unknown' END;
    END IF;
    IF a.fence <> p_fence OR NOT a.leased THEN
        RETURN;
    END IF;
    IF p_status IS NOT NULL AND is_live(a.status) THEN
        UPDATE attempts SET category = report ->> 'category', code = report ->> 'code',
            next_action = nullif(report -> 'next_action', 'null'),
            status = CASE WHEN escalated AND p_status = 'pending' THEN 'unknown' ELSE p_status END
        WHERE id = p_id;
    END IF;
    UPDATE attempts SET leased = false, sends = p_sends,
        polls = CASE WHEN status = 'queued' THEN 0 ELSE polls + 1 END,
        due_at = CASE WHEN nudged AND status <> 'queued' THEN now()
            ELSE now() + make_interval(secs => delay_s) END
    WHERE id = p_id;
END $$;

-- Has the provider asked as soon as no worker holds the attempt.
CREATE OR REPLACE FUNCTION nudge_attempt(p_id text, cancel boolean, claim jsonb) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    UPDATE attempts SET nudged = true, cancel_wanted = cancel_wanted OR cancel,
        hint = coalesce(claim, hint), polls = CASE WHEN claim IS NULL THEN polls ELSE 0 END,
        due_at = CASE WHEN leased OR status = 'queued' THEN due_at ELSE least(due_at, now()) END
    WHERE id = p_id AND (is_live(status) OR claim IS NOT NULL);
    PERFORM pg_notify('attempts:' || provider, '') FROM attempts WHERE id = p_id;
END $$;

CREATE OR REPLACE FUNCTION record_callback(p_id text, p_claim jsonb, p_refusal text, most integer)
RETURNS void LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    a attempts;
BEGIN
    SELECT * INTO a FROM attempts WHERE id = p_id FOR NO KEY UPDATE;
    IF (SELECT count(*) FROM callbacks WHERE attempt_id = p_id) < most THEN
        INSERT INTO callbacks (attempt_id, claim, refusal) VALUES (p_id, p_claim, p_refusal);
    ELSIF a.hint IS NOT NULL THEN
        RETURN;
    END IF;
    IF p_claim IS NOT NULL AND NOT (a.status = 'succeeded' AND a.receipt IS NOT NULL)
        AND NOT (a.status = 'failed' AND p_claim ->> 'state' = 'failed')
    THEN
        PERFORM nudge_attempt(p_id, false, p_claim);
    END IF;
END $$;

-- A restored database shows as queued what its lost future may have sent.
CREATE OR REPLACE FUNCTION halt_sends(p_reason text, p_actor text) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    doubted integer;
BEGIN
    INSERT INTO halt (reason, actor) VALUES (p_reason, p_actor)
    ON CONFLICT (single) DO UPDATE SET reason = p_reason, actor = p_actor, at = now();
    UPDATE attempts SET status = 'unknown', category = 'unknown', code = 'unconfirmed',
        detail = 'It was queued or being sent when sends were halted', fence = fence + 1,
        leased = false, due_at = now(), first_sent_at = coalesce(first_sent_at, created_at)
    WHERE status IN ('queued', 'sent');
    GET DIAGNOSTICS doubted = ROW_COUNT;
    PERFORM audit(p_actor, 'sends.halt', 'providers', jsonb_build_object('reason', p_reason));
    RETURN doubted;
END $$;
