-- Writes what payments.members.enrolling has decided, on accounts that it has locked.
CREATE OR REPLACE FUNCTION enrol_members(members jsonb, opening_reference text, actor text)
RETURNS void LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    m record;
    wallets text[] := '{}';
BEGIN
    FOR m IN SELECT * FROM jsonb_to_recordset(members) AS (
        id text, action text, name text, display_name text, language text, member_number text,
        proof text, opening bigint
    ) LOOP
        IF m.action = 'new' THEN
            PERFORM register(m.id, m.name, m.display_name, m.language, m.member_number,
                decode(m.proof, 'base64'), 'member_number', NULL);
        ELSE
            UPDATE accounts SET name = m.name, display_name = m.display_name,
                member_number = coalesce(member_number, m.member_number)
            WHERE id = m.id;
        END IF;
        PERFORM audit(actor, 'member.' || m.action, m.id,
            jsonb_build_object('member_number', m.member_number));
        IF m.opening > 0 THEN
            wallets := wallets || m.id || (
                SELECT ledger_account('funding', 'operator', currency) FROM accounts WHERE id = m.id);
        END IF;
    END LOOP;
    PERFORM lock_ledger_accounts(wallets);
    PERFORM credit_wallet(id, opening, opening_reference, actor)
    FROM jsonb_to_recordset(members) AS (id text, opening bigint) WHERE opening > 0;
END $$;
