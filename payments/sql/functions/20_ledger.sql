CREATE OR REPLACE FUNCTION ledger_account_id(kind text, owner text, currency text)
RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN kind IN ('wallet', 'merchant') THEN owner
        ELSE kind || ':' || owner || ':' || currency END
$$;

-- The account's id, opening it if need be.
CREATE OR REPLACE FUNCTION ledger_account(p_kind text, p_owner text, p_currency text)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    account text := ledger_account_id(p_kind, p_owner, p_currency);
BEGIN
    IF NOT EXISTS (SELECT FROM ledger_accounts WHERE id = account) THEN
        INSERT INTO ledger_accounts (id, kind, owner, currency)
        VALUES (account, p_kind, p_owner, p_currency) ON CONFLICT DO NOTHING;
    END IF;
    RETURN account;
END $$;

-- Locks are always taken in this order: requests, attempts, accounts, then ledger accounts,
-- each by id and in one statement.
CREATE OR REPLACE FUNCTION lock_ledger_accounts(ids text[]) RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off AS $$
BEGIN
    PERFORM FROM ledger_accounts WHERE id = ANY (ids) ORDER BY id FOR NO KEY UPDATE;
END $$;

-- The only way that money moves. An unbalanced or repeated posting, or an overdraft, is an error.
CREATE OR REPLACE FUNCTION post(legs leg[]) RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off AS $$
BEGIN
    PERFORM lock_ledger_accounts(ARRAY(SELECT account_id FROM unnest(legs)));
    WITH posting AS MATERIALIZED (
        SELECT nextval('posting_ids') AS id, grouped.* FROM (
            SELECT kind, subject_id, max(memo) AS memo,
                array_agg(account_id) AS account_ids, array_agg(amount) AS amounts
            FROM unnest(legs) WHERE amount <> 0 GROUP BY kind, subject_id
        ) AS grouped
    ), posted AS (
        INSERT INTO postings (id, kind, subject_id, memo)
        SELECT id, kind, subject_id, memo FROM posting
    )
    INSERT INTO entries (account_id, posting_id, amount, balance_after)
    SELECT e.account_id, p.id, e.amount,
        (SELECT balance FROM ledger_accounts WHERE id = e.account_id)
            + sum(e.amount) OVER (PARTITION BY e.account_id ORDER BY p.id)
    FROM posting p, unnest(p.account_ids, p.amounts) AS e (account_id, amount);
END $$;

CREATE OR REPLACE FUNCTION apply_entries() RETURNS trigger LANGUAGE plpgsql
SET enable_mergejoin = off SET enable_hashjoin = off SET enable_seqscan = off AS $$
BEGIN
    IF EXISTS (
        SELECT FROM (
            SELECT posting_id, amount,
                (SELECT currency FROM ledger_accounts WHERE id = account_id) AS currency
            FROM added
        ) AS e
        GROUP BY posting_id, currency
        HAVING sum(amount) <> 0 OR currency IS NULL
            OR NOT EXISTS (SELECT FROM postings WHERE id = posting_id)
    ) THEN
        RAISE check_violation USING MESSAGE = 'a posting must exist and balance in each currency';
    END IF;
    UPDATE ledger_accounts a SET balance = a.balance + change.amount
    FROM (SELECT account_id, sum(amount) AS amount FROM added GROUP BY account_id) AS change
    WHERE a.id = change.account_id;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER apply_entries AFTER INSERT ON entries
    REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION apply_entries();
-- A balance changes through apply_entries or not at all.
CREATE OR REPLACE TRIGGER balance_follows_entries BEFORE UPDATE ON ledger_accounts
    FOR EACH STATEMENT WHEN (pg_trigger_depth() = 0) EXECUTE FUNCTION forbid_change();

-- Cash paid in to the operator. A repeat of the reference changes nothing.
CREATE OR REPLACE FUNCTION credit_wallet(p_account text, p_amount bigint, p_reference text, actor text)
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    subject text := p_account || ':' || p_reference;
    funding text;
    earlier bigint;
BEGIN
    SELECT ledger_account('funding', 'operator', currency) INTO funding
    FROM ledger_accounts WHERE id = p_account;
    IF NOT FOUND THEN
        PERFORM refuse('Invalid', 'no_wallet', 'This number has no wallet; enrol it first.');
    END IF;
    PERFORM lock_ledger_accounts(ARRAY[p_account, funding]);
    SELECT e.amount INTO earlier FROM postings p JOIN entries e ON e.posting_id = p.id
    WHERE p.subject_id = subject AND p.kind = 'credit' AND e.account_id = p_account;
    IF earlier IS NULL THEN
        PERFORM post(ARRAY[
            ('credit', subject, funding, -p_amount, p_reference)::leg,
            ('credit', subject, p_account, p_amount, p_reference)::leg]);
        PERFORM audit(actor, 'wallet.credit', p_account,
            jsonb_build_object('amount', p_amount, 'reference', p_reference));
    ELSIF earlier <> p_amount THEN
        PERFORM refuse('Conflict', 'reference_reused',
            'This reference has already credited the wallet with another amount.');
    END IF;
    RETURN (SELECT balance FROM ledger_accounts WHERE id = p_account);
END $$;
