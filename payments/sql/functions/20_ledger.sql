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
SET enable_seqscan = off SET enable_bitmapscan = off AS $$
DECLARE
    locked_ids text[];
    balances bigint[];
BEGIN
    -- Posting ids are drawn after the locks, so that they order each account's entries.
    SELECT array_agg(id), array_agg(balance) INTO locked_ids, balances FROM (
        SELECT id, balance FROM ledger_accounts
        WHERE id = ANY (ARRAY(SELECT account_id FROM unnest(legs))) ORDER BY id FOR NO KEY UPDATE
    ) AS locked;
    WITH posting AS MATERIALIZED (
        SELECT nextval('posting_ids') AS id, grouped.* FROM (
            SELECT kind, subject_id, max(memo) AS memo,
                array_agg(account_id) AS account_ids, array_agg(amount) AS amounts
            FROM unnest(legs) WHERE amount <> 0 GROUP BY kind, subject_id
        ) AS grouped
    ), posted AS (
        INSERT INTO postings (id, kind, subject_id, memo)
        SELECT id, kind, subject_id, memo FROM posting
    ), line (account_id, posting_id, amount) AS (
        SELECT unnest(locked_ids), 0, unnest(balances)
        UNION ALL
        SELECT unnest(account_ids), id, unnest(amounts) FROM posting
    )
    INSERT INTO entries (account_id, posting_id, amount, balance_after)
    SELECT * FROM (
        SELECT *, sum(amount) OVER (PARTITION BY account_id COLLATE "C" ORDER BY posting_id)
        FROM line
    ) AS running WHERE posting_id > 0;
END $$;

CREATE OR REPLACE FUNCTION apply_entries() RETURNS trigger LANGUAGE plpgsql
SET enable_mergejoin = off SET enable_hashjoin = off SET enable_seqscan = off AS $$
DECLARE
    sound boolean;
BEGIN
    WITH applied AS (
        UPDATE ledger_accounts a SET balance = a.balance + change.total FROM (
            SELECT account_id, sum(amount) AS total,
                array_agg(posting_id) AS posting_ids, array_agg(amount) AS amounts
            FROM added GROUP BY account_id
        ) AS change
        WHERE a.id = change.account_id RETURNING a.currency, posting_ids, amounts
    ), by_posting AS (
        SELECT posting_id, sum(amount) AS total, count(*) AS entries
        FROM applied, unnest(posting_ids, amounts) AS e (posting_id, amount)
        GROUP BY posting_id, currency
    )
    SELECT coalesce(sum(entries), 0) = (SELECT count(*) FROM added)
        AND bool_and(total = 0) IS NOT FALSE
        AND count(DISTINCT posting_id) = (
            SELECT count(*) FROM postings WHERE id = ANY (ARRAY(SELECT posting_id FROM added)))
    INTO sound FROM by_posting;
    IF NOT sound THEN
        RAISE check_violation USING
            MESSAGE = 'a posting and its accounts must exist, and it must balance in each currency';
    END IF;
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
