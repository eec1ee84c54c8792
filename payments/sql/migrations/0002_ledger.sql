-- A positive balance is money that the operator owes; all balances of a currency sum to zero.
-- A wallet or merchant balance has its owner's id. Others are "kind:owner:currency".
CREATE TABLE ledger_accounts (
    id text COLLATE "C" PRIMARY KEY,
    kind text NOT NULL,
    owner text NOT NULL,
    currency text NOT NULL,
    balance bigint NOT NULL DEFAULT 0,
    CONSTRAINT no_overdraft
        CHECK (balance >= 0 OR kind NOT IN ('wallet', 'merchant', 'reserve', 'suspense'))
) WITH (fillfactor = 70);

CREATE SEQUENCE posting_ids;

CREATE TABLE postings (
    id bigint PRIMARY KEY,
    kind text COLLATE "C" NOT NULL,
    -- The request, refund or other thing that caused it.
    subject_id text COLLATE "C" NOT NULL,
    memo text,
    created_at timestamptz NOT NULL DEFAULT now(),
    CONSTRAINT posted_once UNIQUE (subject_id, kind)
);

-- The apply_entries trigger does the work of foreign keys here, once per statement.
CREATE TABLE entries (
    account_id text COLLATE "C" NOT NULL,
    posting_id bigint NOT NULL,
    amount bigint NOT NULL CHECK (amount <> 0),
    balance_after bigint NOT NULL,
    PRIMARY KEY (account_id, posting_id)
);
CREATE INDEX ON entries (posting_id);

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON postings
    FOR EACH STATEMENT EXECUTE FUNCTION forbid_change();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON entries
    FOR EACH STATEMENT EXECUTE FUNCTION forbid_change();
CREATE TRIGGER append_only BEFORE DELETE OR TRUNCATE ON ledger_accounts
    FOR EACH STATEMENT EXECUTE FUNCTION forbid_change();

-- Legs with the same kind and subject form one posting.
CREATE TYPE leg AS (kind text, subject_id text, account_id text, amount bigint, memo text);
