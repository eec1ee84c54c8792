-- Queues the events for one endpoint of their merchant, or for all that are enabled.
CREATE OR REPLACE FUNCTION queue_webhooks(event_ids text[], p_endpoint text) RETURNS integer
LANGUAGE plpgsql SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off AS $$
DECLARE
    queued integer;
BEGIN
    INSERT INTO deliveries (lane, queue, address, content, expires_at)
    SELECT 'webhook', e.merchant_id, h.id, jsonb_build_object('event_id', e.id),
        now() + interval '30 days'
    FROM events e JOIN webhook_endpoints h USING (merchant_id)
    WHERE e.id = ANY (event_ids) AND h.enabled AND h.id = coalesce(p_endpoint, h.id) ORDER BY e.id;
    GET DIAGNOSTICS queued = ROW_COUNT;
    RETURN queued;
END $$;

CREATE OR REPLACE FUNCTION record_events(new_events jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    ids text[];
BEGIN
    -- Held until the commit, so no event can appear behind a cursor that has been handed out.
    PERFORM pg_advisory_xact_lock(hashtextextended('events', 0));
    WITH recorded AS (
        INSERT INTO events (merchant_id, type, happened_at, data)
        SELECT * FROM jsonb_to_recordset(new_events)
            AS (merchant_id text, type text, happened_at timestamptz, data jsonb)
        RETURNING id
    )
    SELECT array_agg(id) INTO ids FROM recorded;
    PERFORM queue_webhooks(ids, NULL);
END $$;

CREATE OR REPLACE FUNCTION webhook_target(p_endpoint text, p_event text) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT jsonb_build_object('url', h.url,
            'secrets', array_remove(ARRAY[h.secret,
                CASE WHEN h.previous_secret_expires_at > now() THEN h.previous_secret END], NULL),
            'event', jsonb_build_object(
                'id', e.id, 'type', e.type, 'timestamp', e.happened_at, 'data', e.data))
        FROM webhook_endpoints h, events e WHERE h.id = p_endpoint AND h.enabled AND e.id = p_event);
END $$;

CREATE OR REPLACE FUNCTION own_webhook_endpoint(p_merchant text, p_endpoint text)
RETURNS webhook_endpoints LANGUAGE plpgsql AS $$
DECLARE
    endpoint webhook_endpoints;
BEGIN
    SELECT * INTO endpoint FROM webhook_endpoints
    WHERE id = p_endpoint AND merchant_id = p_merchant FOR UPDATE;
    IF NOT FOUND THEN
        PERFORM refuse('NotFound', 'webhook_endpoint_not_found', 'There is no such endpoint.');
    END IF;
    RETURN endpoint;
END $$;

CREATE OR REPLACE FUNCTION add_webhook_endpoint(
    p_merchant text, p_url text, p_secret text, most integer, actor text
) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    endpoint text;
BEGIN
    PERFORM FROM merchants WHERE id = p_merchant FOR NO KEY UPDATE;
    IF (SELECT count(*) FROM webhook_endpoints WHERE merchant_id = p_merchant) >= most THEN
        PERFORM refuse('Conflict', 'too_many_webhook_endpoints',
            format('A merchant has at most %s endpoints; delete one first.', most));
    END IF;
    INSERT INTO webhook_endpoints (merchant_id, url, secret) VALUES (p_merchant, p_url, p_secret)
    RETURNING id INTO endpoint;
    PERFORM audit(actor, 'webhook_endpoint.add', p_merchant, jsonb_build_object('id', endpoint));
    RETURN endpoint;
END $$;

CREATE OR REPLACE FUNCTION rotate_webhook_secret(
    p_merchant text, p_endpoint text, p_secret text, overlap_s integer, actor text
) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM own_webhook_endpoint(p_merchant, p_endpoint);
    UPDATE webhook_endpoints SET secret = p_secret, previous_secret = secret,
        previous_secret_expires_at = now() + make_interval(secs => overlap_s)
    WHERE id = p_endpoint;
    PERFORM audit(actor, 'webhook_endpoint.rotate', p_merchant, jsonb_build_object('id', p_endpoint));
    RETURN p_endpoint;
END $$;

-- Queues up to `most` events again, from `first` on. `next_event_id` is where to go on from.
CREATE OR REPLACE FUNCTION replay_events(
    p_merchant text, p_endpoint text, first text, most integer,
    OUT queued integer, OUT next_event_id text
) LANGUAGE plpgsql AS $$
DECLARE
    ids text[] := ARRAY(
        SELECT id FROM events WHERE merchant_id BETWEEN p_merchant AND p_merchant AND id >= first
        ORDER BY merchant_id, id LIMIT most + 1);
BEGIN
    IF NOT (own_webhook_endpoint(p_merchant, p_endpoint)).enabled THEN
        PERFORM refuse('Conflict', 'webhook_endpoint_disabled', 'Enable the endpoint first.');
    ELSIF ids[1] IS DISTINCT FROM first THEN
        PERFORM refuse('NotFound', 'event_not_found', 'There is no such event.');
    END IF;
    PERFORM use_allowance('replays:' || p_merchant, 100, 3600, 'too_many_replays',
        'replays an hour');
    queued := queue_webhooks(ids[:most], p_endpoint);
    next_event_id := ids[most + 1];
END $$;

-- The least id that new_id gives at this time, so old rows are found by their primary key.
CREATE OR REPLACE FUNCTION id_at(prefix text, at timestamptz) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT prefix || '_' || to_hex((extract(epoch FROM at) * 1e6)::bigint)
$$;
