-- A proof is a version byte and a 32-byte MAC for each key of the gateway, the active one first.
-- The salt is applied here, so a PIN is checked in the same round trip as its payment.
CREATE OR REPLACE FUNCTION pin_hash(salt bytea, proof bytea, version integer)
RETURNS bytea LANGUAGE plpgsql IMMUTABLE STRICT AS $$
BEGIN
    FOR start IN 0 .. length(proof) - 1 BY 33 LOOP
        IF get_byte(proof, start) = version THEN
            RETURN sha256(salt || substr(proof, start + 2, 32));
        END IF;
    END LOOP;
    RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION store_pin(p_account text, proof bytea, state text)
RETURNS void LANGUAGE sql AS $$
    UPDATE accounts SET pin_state = state, pin_key_version = get_byte(proof, 0),
        pin_salt = fresh.salt, pin_hash = pin_hash(fresh.salt, proof, get_byte(proof, 0)),
        pin_misses = '{}', pin_locked_until = NULL
    FROM (SELECT uuid_send(gen_random_uuid()) AS salt) AS fresh
    WHERE id = p_account
$$;

-- Lockout, comparison and count, for an account row that the caller has locked and read.
-- Never raises, so that a miss commits. Returns null for the right PIN.
CREATE OR REPLACE FUNCTION judge_pin(
    account accounts, proof bytea, operation text, tries integer, states text[] DEFAULT '{set}',
    OUT refusal text, OUT tries_left integer
) LANGUAGE plpgsql AS $$
DECLARE
    given bytea := pin_hash(account.pin_salt, proof, account.pin_key_version);
    miss bytea;
    misses integer := cardinality(account.pin_misses);
BEGIN
    IF account.pin_state <> ALL (states) OR given IS NULL THEN
        refusal := 'pin_not_set';
    ELSIF account.pin_locked_until > clock_timestamp() THEN
        refusal := 'pin_locked';
    ELSIF given = account.pin_hash THEN
        IF misses > 0 OR account.pin_key_version <> get_byte(proof, 0) THEN
            PERFORM store_pin(account.id, proof, account.pin_state);
        END IF;
    ELSE
        refusal := 'wrong_pin';
        miss := substr(sha256(given || convert_to(operation, 'UTF8')), 1, 16);
        IF miss <> ALL (account.pin_misses) THEN
            misses := misses + 1;
            IF misses % tries = 0 THEN
                refusal := 'pin_locked';
                PERFORM announce('account.pin_locked', account.id);
            END IF;
            -- Each round of misses locks for longer; the third waits for the operator.
            UPDATE accounts SET pin_misses = pin_misses || miss, pin_locked_until = CASE
                WHEN refusal = 'wrong_pin' THEN NULL
                WHEN misses = tries THEN clock_timestamp() + interval '30 minutes'
                WHEN misses = 2 * tries THEN clock_timestamp() + interval '24 hours'
                ELSE '9999-01-01' END
            WHERE id = account.id;
        END IF;
        tries_left := CASE WHEN refusal = 'wrong_pin' THEN tries - misses % tries ELSE 0 END;
    END IF;
END $$;

-- Checks a PIN and, if it is right and `new_proof` is given, replaces it.
CREATE OR REPLACE FUNCTION check_pin(
    p_account text, proof bytea, operation text, tries integer, states text[], new_proof bytea,
    OUT refusal text, OUT tries_left integer
) LANGUAGE plpgsql AS $$
DECLARE
    account accounts;
BEGIN
    SELECT * INTO account FROM accounts WHERE id = p_account FOR NO KEY UPDATE;
    IF account.active IS NOT TRUE THEN
        refusal := 'account_frozen';
        RETURN;
    END IF;
    -- A change that is sent twice finds its new PIN in place, and must not cost a try. That
    -- makes the new PIN a guess too, so each different one is its own miss.
    IF account.pin_state = 'set' AND account.pin_changed_by = operation AND account.pin_misses = '{}'
        AND pin_hash(account.pin_salt, new_proof, account.pin_key_version) = account.pin_hash
    THEN
        RETURN;
    END IF;
    SELECT * INTO refusal, tries_left FROM judge_pin(
        account, proof, operation || coalesce(encode(new_proof, 'hex'), ''), tries, states);
    IF refusal IS NULL AND new_proof IS NOT NULL THEN
        PERFORM store_pin(p_account, new_proof, 'set');
        UPDATE accounts SET pin_changed_by = operation WHERE id = p_account;
        DELETE FROM credentials WHERE account_id = p_account;
        PERFORM announce('account.pin_changed', p_account);
    END IF;
END $$;
