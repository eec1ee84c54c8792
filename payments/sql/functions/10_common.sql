-- Ends the statement with one of the refusals in payments/errors.py, by class name.
CREATE OR REPLACE FUNCTION refuse(class text, code text, detail text, facts jsonb DEFAULT '{}')
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION USING ERRCODE = 'DP001', MESSAGE = detail,
        DETAIL = jsonb_build_array(class, code, facts)::text;
END $$;

-- Null if the key is new and now ours; otherwise the first answer. A caller that races the
-- first waits here until that one commits or rolls back.
CREATE OR REPLACE FUNCTION claim_key(p_owner text, p_key text, p_fingerprint bytea)
RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    first idempotency_keys;
BEGIN
    INSERT INTO idempotency_keys (owner_id, key, fingerprint)
    VALUES (p_owner, p_key, p_fingerprint) ON CONFLICT DO NOTHING;
    IF FOUND THEN
        RETURN NULL;
    END IF;
    SELECT * INTO first FROM idempotency_keys WHERE owner_id = p_owner AND key = p_key;
    IF first.fingerprint IS DISTINCT FROM p_fingerprint THEN
        PERFORM refuse('Invalid', 'idempotency_key_reused',
            'This Idempotency-Key was already used with a different request.');
    END IF;
    RETURN first.answer;
END $$;

CREATE OR REPLACE FUNCTION keep_answer(p_owner text, p_key text, p_answer jsonb)
RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    UPDATE idempotency_keys SET answer = p_answer WHERE owner_id = p_owner AND key = p_key;
    RETURN p_answer;
END $$;

-- Uses some of `most` per window, or refuses. `what` finishes "The limit of N ...".
CREATE OR REPLACE FUNCTION use_allowance(
    p_name text, most integer, window_s integer, code text, what text, uses integer DEFAULT 1
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    allowance allowances;
BEGIN
    INSERT INTO allowances AS a VALUES (p_name, uses, now() + make_interval(secs => window_s))
    ON CONFLICT (name) DO UPDATE SET
        used = CASE WHEN a.resets_at <= now() THEN uses ELSE a.used + uses END,
        resets_at = CASE WHEN a.resets_at <= now() THEN excluded.resets_at ELSE a.resets_at END
    RETURNING * INTO allowance;
    IF allowance.used > most THEN
        PERFORM refuse('LimitReached', code, format('The limit of %s %s is reached.', most, what),
            jsonb_build_object(
                'retry_after_s', ceil(extract(epoch FROM allowance.resets_at - now()))::integer));
    END IF;
END $$;

CREATE OR REPLACE FUNCTION audit(actor text, action text, subject text, detail jsonb DEFAULT '{}')
RETURNS void LANGUAGE sql AS $$
    INSERT INTO audit_log (actor, action, subject_id, detail) VALUES ($1, $2, $3, $4)
$$;

CREATE OR REPLACE FUNCTION announce(topic text, subject text, detail jsonb DEFAULT NULL)
RETURNS void LANGUAGE sql AS $$
    INSERT INTO outbox (topic, subject_id, detail) VALUES ($1, $2, $3)
$$;

-- For an AFTER INSERT statement trigger: wakes the workers that listen on the table's name.
CREATE OR REPLACE FUNCTION wake_workers() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify(TG_TABLE_NAME, '') FROM added LIMIT 1;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER wake_workers AFTER INSERT ON outbox
    REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION wake_workers();
