-- The account behind a number, opened as a guest's if there is none. The row comes back locked.
-- `place` holds the number's country, currency and time_zone.
CREATE OR REPLACE FUNCTION person(p_msisdn text, place jsonb) RETURNS accounts
LANGUAGE plpgsql AS $$
DECLARE
    account accounts;
BEGIN
    LOOP
        SELECT * INTO account FROM accounts WHERE msisdn = p_msisdn FOR NO KEY UPDATE;
        EXIT WHEN FOUND;
        INSERT INTO accounts (kind, msisdn, country, currency, time_zone, active)
        VALUES ('person', p_msisdn, place ->> 'country', place ->> 'currency',
            place ->> 'time_zone', true)
        ON CONFLICT (msisdn) DO NOTHING;
    END LOOP;
    RETURN account;
END $$;

-- Upgrades the number's account in place. Of two registrations at once, the second is refused.
CREATE OR REPLACE FUNCTION register(
    p_account text, p_name text, p_display_name text, p_language text, p_member_number text,
    proof bytea, state text, operation text
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    account accounts;
BEGIN
    UPDATE accounts SET name = p_name, display_name = p_display_name, registered_at = now(),
        language = coalesce(p_language, language), member_number = p_member_number,
        pin_changed_by = operation
    WHERE id = p_account AND registered_at IS NULL AND active RETURNING * INTO account;
    IF FOUND THEN
        PERFORM store_pin(p_account, proof, state);
        PERFORM ledger_account('wallet', p_account, account.currency);
        DELETE FROM credentials WHERE account_id = p_account;
        RETURN;
    END IF;
    SELECT * INTO account FROM accounts WHERE id = p_account;
    IF NOT account.active THEN
        PERFORM refuse('Forbidden', 'account_frozen', 'This account is frozen.');
    ELSIF (account.pin_changed_by = operation) IS NOT TRUE THEN
        PERFORM refuse('Conflict', 'already_registered', 'This number is already registered.');
    END IF;
END $$;

CREATE OR REPLACE FUNCTION new_sign_in_code(
    p_msisdn text, country text, address text, limits jsonb
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    code_id text := new_id('code');
BEGIN
    PERFORM use_allowance('codes:number:' || p_msisdn, (limits ->> 'number')::integer, 3600,
        'too_many_codes', 'codes an hour for one number');
    PERFORM use_allowance('codes:address:' || address, (limits ->> 'address')::integer, 3600,
        'too_many_codes', 'codes an hour from one address');
    PERFORM use_allowance('codes:country:' || country, (limits ->> 'country')::integer, 3600,
        'too_many_codes', 'codes an hour for one country');
    PERFORM use_allowance('codes', (limits ->> 'day')::integer, 86400,
        'too_many_codes', 'codes a day');
    INSERT INTO sign_in_codes (msisdn, id, expires_at)
    VALUES (p_msisdn, code_id, now() + make_interval(secs => (limits ->> 'lifetime_s')::integer))
    ON CONFLICT (msisdn) DO UPDATE SET id = excluded.id, tries = 0, expires_at = excluded.expires_at;
    PERFORM announce('code.requested', code_id);
END $$;
