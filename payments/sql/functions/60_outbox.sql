CREATE OR REPLACE TRIGGER wake_workers AFTER INSERT ON deliveries
    REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION wake_workers();

-- These tables are usually empty when they are analysed, and long just when speed matters. The
-- planner settings in this file keep each statement on its index whatever the statistics say.
CREATE OR REPLACE FUNCTION take_notices(most integer, only_id bigint)
RETURNS TABLE (id bigint, topic text, subject_id text, detail jsonb, created_at timestamptz)
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off AS $$
BEGIN
    RETURN QUERY DELETE FROM outbox o WHERE o.ctid = ANY (ARRAY(
        SELECT due.ctid FROM outbox due WHERE due.due_at <= now() AND due.id = coalesce(only_id, due.id)
        ORDER BY due.due_at, due.id LIMIT most FOR UPDATE SKIP LOCKED))
    RETURNING o.id, o.topic, o.subject_id, coalesce(o.detail, '{}'), o.created_at;
END $$;

-- An account as payments.outbox.Party: where and in which language to reach it.
CREATE OR REPLACE FUNCTION party(p_account text) RETURNS jsonb LANGUAGE plpgsql STABLE STRICT
SET enable_seqscan = off AS $$
BEGIN
    RETURN (
        SELECT jsonb_build_object('id', a.id, 'is_merchant', a.kind = 'merchant',
            'registered', a.registered_at IS NOT NULL,
            'name', a.display_name, 'language', a.language, 'time_zone', a.time_zone,
            'msisdn', coalesce(a.msisdn, (SELECT msisdn FROM merchants WHERE id = a.id)),
            'devices', (SELECT coalesce(jsonb_object_agg(id, service), '{}')
                FROM devices WHERE account_id = a.id))
        FROM accounts a WHERE a.id = p_account);
END $$;

-- Queues what a batch of outbox rows has become: messages, and events with their webhooks.
CREATE OR REPLACE FUNCTION queue_mail(messages jsonb, new_events jsonb) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO deliveries (lane, queue, address, content, request_id, prompts, due_at, expires_at)
    SELECT lane, queue, address, content, request_id, prompts,
        now() + make_interval(secs => nullif(delay_s, 0)),
        coalesce(expires_at, now() + interval '1 day')
    FROM jsonb_to_recordset(messages) AS (lane text, queue text, address text, content jsonb,
        request_id text, prompts boolean, delay_s integer, expires_at timestamptz);
    IF new_events <> '[]' THEN
        PERFORM record_events(new_events);
    END IF;
END $$;

-- Locks up to `room` ready deliveries of a lane, visiting its queues in turn from the one that
-- follows `after`. A queue gives at most `per_queue`, less what `busy` says is in flight. Each
-- step is one index probe, however long the queues that it passes.
CREATE OR REPLACE FUNCTION pick_deliveries(
    p_lane text, room integer, per_queue integer, busy jsonb, after text
) RETURNS bigint[] LANGUAGE plpgsql SET enable_sort = off AS $$
DECLARE
    picked bigint[] := '{}';
    turn text COLLATE "C" := after;
    wrapped boolean := false;
BEGIN
    WHILE cardinality(picked) < room LOOP
        SELECT queue INTO turn FROM deliveries
        WHERE due_at IS NULL AND lane = p_lane AND queue > turn ORDER BY queue LIMIT 1;
        EXIT WHEN wrapped AND (turn IS NULL OR turn > after COLLATE "C");
        IF turn IS NULL THEN
            wrapped := true;
            turn := '';
            CONTINUE;
        END IF;
        -- With an equality, the primary key could give the order, by way of every other queue.
        picked := picked || ARRAY(
            SELECT id FROM deliveries
            WHERE due_at IS NULL AND lane = p_lane AND queue BETWEEN turn AND turn
            ORDER BY queue, id FOR UPDATE SKIP LOCKED
            LIMIT least(room - cardinality(picked),
                per_queue - coalesce((busy ->> turn)::integer, 0)));
    END LOOP;
    RETURN picked;
END $$;

-- What the sender needs beyond the content, read as late as possible. Null if the message has
-- lost its point: it is too old, its request is settled, or its address is gone.
CREATE OR REPLACE FUNCTION delivery_target(d deliveries) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF d.expires_at <= now() THEN
        RETURN NULL;
    ELSIF d.prompts THEN
        PERFORM FROM requests r JOIN accounts payee ON payee.id = r.payee_id
        WHERE r.id = d.request_id AND r.status = 'pending' AND payee.active;
        IF NOT FOUND THEN
            RETURN NULL;
        END IF;
    END IF;
    IF d.lane = 'webhook' THEN
        RETURN webhook_target(d.address, d.content ->> 'event_id');
    ELSIF d.lane IN ('fcm', 'apns', 'webpush') THEN
        RETURN (
            SELECT jsonb_build_object('token', v.token, 'p256dh', v.p256dh, 'auth', v.auth)
            FROM devices v JOIN credentials c ON c.id = v.session_id
            WHERE v.id = d.address AND c.expires_at > now());
    ELSIF d.content ? 'code_id' THEN
        RETURN (SELECT '{}'::jsonb FROM sign_in_codes WHERE id = d.content ->> 'code_id');
    END IF;
    RETURN '{}';
END $$;

-- Ends the leases of finished tries. `tries` fences off a worker whose lease has passed on.
CREATE OR REPLACE FUNCTION finish_deliveries(results jsonb) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    WITH result AS (
        SELECT *, now() + make_interval(secs => retry_in_s) AS next_try_at
        FROM jsonb_to_recordset(results) AS (id bigint, tries integer, outcome text,
            retry_in_s double precision, detail text, duration_ms integer)
    ), ended AS (
        DELETE FROM deliveries d USING result r
        WHERE d.id = r.id AND d.tries = r.tries AND r.next_try_at IS NULL
        RETURNING r.*, d.lane, d.address, d.content
    ), delayed AS (
        UPDATE deliveries d SET leased = false, due_at = r.next_try_at FROM result r
        WHERE d.id = r.id AND d.tries = r.tries AND r.next_try_at IS NOT NULL
        RETURNING r.*, d.lane, d.address, d.content
    )
    INSERT INTO webhook_log (endpoint_id, event_id, try, outcome, detail, duration_ms, next_try_at)
    SELECT address, content ->> 'event_id', tries, outcome, detail, duration_ms, next_try_at
    FROM (TABLE ended UNION ALL TABLE delayed) AS tried
    WHERE lane = 'webhook' AND outcome <> 'dropped';
END $$;

-- A worker's whole conversation with the queue: it reports what it has finished, and leases as
-- much as each of its lanes has room for.
CREATE OR REPLACE FUNCTION exchange_deliveries(results jsonb, wants jsonb, lease_s double precision)
RETURNS TABLE (id bigint, lane text, queue text, address text, content jsonb, request_id text,
    tries integer, left_s double precision, waited_s double precision, leased_at timestamptz,
    target jsonb)
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off
SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off
AS $$
DECLARE
    picked bigint[];
BEGIN
    -- A commit that is lost here only sends a message again.
    PERFORM set_config('synchronous_commit', 'off', true);
    IF results <> '[]' THEN
        PERFORM finish_deliveries(results);
    END IF;
    UPDATE deliveries d SET due_at = NULL, leased = false WHERE d.id = ANY (ARRAY(
        SELECT due.id FROM deliveries due WHERE due.due_at <= now()
        ORDER BY due.due_at LIMIT 1000 FOR UPDATE SKIP LOCKED));
    picked := ARRAY(
        SELECT unnest(pick_deliveries(w.lane, w.room, w.per_queue, w.busy, w.after))
        FROM jsonb_to_recordset(wants)
            AS w (lane text, room integer, per_queue integer, busy jsonb, after text));
    -- A result must not overtake the prompt that it replaces.
    WITH held AS (
        UPDATE deliveries d SET due_at = now() + interval '0.2 seconds'
        WHERE d.id = ANY (picked) AND NOT d.prompts AND (
            SELECT true FROM deliveries p WHERE p.prompts AND p.request_id = d.request_id
                AND p.address = d.address AND p.leased LIMIT 1)
        RETURNING d.id
    )
    SELECT ARRAY(SELECT p FROM unnest(picked) p WHERE p NOT IN (TABLE held)) INTO picked;
    RETURN QUERY WITH taken AS (
        UPDATE deliveries d
        SET leased = true, tries = d.tries + 1, due_at = now() + make_interval(secs => lease_s)
        WHERE d.id = ANY (picked)
        RETURNING d.id, d.lane, d.queue, d.address, d.content, d.request_id, d.tries,
            date_part('epoch', d.expires_at - now()), date_part('epoch', now() - d.created_at),
            now(), delivery_target(d)
    )
    SELECT * FROM taken ORDER BY array_position(picked, taken.id);
END $$;

-- A session has one device, and a device one session: a phone that changes hands stops getting
-- its last owner's pushes. A new device hears of the requests that are already waiting.
CREATE OR REPLACE FUNCTION register_device(
    p_session text, p_service text, p_token text, p_p256dh text, p_auth text
) RETURNS devices LANGUAGE plpgsql AS $$
DECLARE
    device devices;
    account text;
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended(p_token, 0));
    SELECT account_id INTO account FROM credentials WHERE id = p_session FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        PERFORM refuse('Unauthenticated', 'unauthenticated', 'The session has ended.');
    END IF;
    UPDATE devices SET p256dh = p_p256dh, auth = p_auth
    WHERE session_id = p_session AND service = p_service AND token = p_token
    RETURNING * INTO device;
    IF FOUND THEN
        RETURN device;
    END IF;
    PERFORM use_allowance('devices:' || account, 20, 3600, 'too_many_devices',
        'new devices an hour');
    DELETE FROM devices WHERE session_id = p_session OR (service = p_service AND token = p_token);
    INSERT INTO devices (session_id, account_id, service, token, p256dh, auth)
    VALUES (p_session, account, p_service, p_token, p_p256dh, p_auth) RETURNING * INTO device;
    DELETE FROM devices WHERE id IN (
        SELECT id FROM devices WHERE account_id = account ORDER BY id DESC OFFSET 10);
    PERFORM announce('request.waiting', id, jsonb_build_object('device_id', device.id))
    FROM requests WHERE payer_id = account AND status = 'pending' AND kind IN ('request', 'schedule')
    ORDER BY id DESC LIMIT 3;
    RETURN device;
END $$;
