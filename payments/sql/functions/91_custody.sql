CREATE OR REPLACE FUNCTION set_frozen(p_account text, frozen boolean, actor text, reason text)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE accounts SET active = NOT frozen
    WHERE id = p_account AND kind = 'person' AND active = frozen;
    IF FOUND THEN
        DELETE FROM credentials WHERE account_id = p_account;
        PERFORM audit(actor, CASE WHEN frozen THEN 'account.freeze' ELSE 'account.unfreeze' END,
            p_account, jsonb_build_object('reason', reason));
    END IF;
END $$;

-- Whoever holds the SIM next starts with nothing: no account, session, till, prompt or message.
-- `p_account` must still have the number, so that a stale form cannot detach its next owner.
CREATE OR REPLACE FUNCTION detach_number(
    p_account text, p_msisdn text, actor text, reason text, rules jsonb
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    person_id CONSTANT text := (SELECT id FROM accounts WHERE msisdn = p_msisdn);
    detached text[];
BEGIN
    PERFORM FROM requests WHERE payer_id = person_id AND status IN ('pending', 'processing')
    ORDER BY id FOR NO KEY UPDATE;
    WITH person AS (
        UPDATE accounts SET msisdn = NULL WHERE id = person_id AND msisdn = p_msisdn RETURNING id
    ), shops AS (
        UPDATE merchants SET msisdn = NULL WHERE msisdn = p_msisdn RETURNING id
    )
    SELECT ARRAY(TABLE person UNION ALL TABLE shops) INTO detached;
    IF p_account <> ALL (detached) THEN
        PERFORM refuse('Conflict', 'number_detached', 'This account no longer has that number.');
    END IF;
    INSERT INTO former_numbers SELECT p_msisdn, unnest(detached) ON CONFLICT DO NOTHING;
    DELETE FROM credentials WHERE account_id = person_id OR (holder = p_msisdn AND kind = 'guest');
    DELETE FROM sign_in_codes WHERE msisdn = p_msisdn;
    DELETE FROM deliveries WHERE id IN (
        SELECT id FROM deliveries WHERE address = p_msisdn FOR UPDATE SKIP LOCKED);
    PERFORM transition(ARRAY(
        SELECT jsonb_populate_record(NULL::move,
            jsonb_build_object('slot', 0, 'request_id', id, 'action', 'cancel'))
        FROM requests WHERE payer_id = person_id AND status IN ('pending', 'processing')
    ), rules);
    PERFORM audit(actor, 'number.detach', id, jsonb_build_object('number', p_msisdn, 'reason', reason))
    FROM unnest(detached) AS id;
END $$;

CREATE OR REPLACE FUNCTION attach_number(p_account text, p_msisdn text, actor text, reason text)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE merchants SET msisdn = p_msisdn WHERE id = p_account AND msisdn IS NULL;
    IF NOT FOUND THEN
        UPDATE accounts SET msisdn = p_msisdn
        WHERE id = p_account AND kind = 'person' AND msisdn IS NULL;
    END IF;
    IF NOT FOUND THEN
        PERFORM refuse('Conflict', 'has_number', 'This account already has a number.');
    END IF;
    PERFORM audit(actor, 'number.attach', p_account,
        jsonb_build_object('number', p_msisdn, 'reason', reason));
EXCEPTION WHEN unique_violation THEN
    PERFORM refuse('Conflict', 'number_taken',
        'Another account has that number. Look it up, and detach it there first.');
END $$;
