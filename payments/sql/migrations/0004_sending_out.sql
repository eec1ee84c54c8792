-- Money leaving an account. A return sends back money in suspense; a reversal is one that the
-- provider made without asking.
CREATE TABLE disbursements (
    id text COLLATE "C" PRIMARY KEY,
    kind text NOT NULL CHECK (kind IN ('refund', 'payout', 'return', 'reversal')),
    -- The ledger account that pays.
    account_id text COLLATE "C" NOT NULL,
    request_id text COLLATE "C" REFERENCES requests,
    case_id text COLLATE "C" REFERENCES cases,
    amount bigint NOT NULL CHECK (amount > 0),
    -- The part of a refund that the operator pays, out of the payment's fee.
    fee bigint NOT NULL DEFAULT 0 CHECK (fee BETWEEN 0 AND amount),
    currency text NOT NULL,
    msisdn text,
    -- Null for a refund to one of our own wallets.
    provider text,
    attempt_id text COLLATE "C" UNIQUE REFERENCES attempts,
    status text NOT NULL CHECK (status IN ('pending', 'succeeded', 'failed')),
    created_at timestamptz NOT NULL DEFAULT now(),
    finished_at timestamptz
);
CREATE INDEX disbursements_of_account ON disbursements (account_id, kind, id);
CREATE INDEX disbursements_of_request ON disbursements (request_id) WHERE request_id IS NOT NULL;
CREATE INDEX disbursements_of_case ON disbursements (case_id) WHERE case_id IS NOT NULL;

CREATE VIEW disbursement_details AS
SELECT d.*, a.receipt, a.status IS NOT DISTINCT FROM 'unknown' AS unconfirmed,
    CASE WHEN d.status = 'failed' THEN a.category END AS category,
    CASE WHEN d.status = 'failed' THEN a.code END AS code
FROM disbursements d
LEFT JOIN LATERAL (SELECT * FROM attempts WHERE id = d.attempt_id LIMIT 1) a ON true;

-- Where an account is paid out, when that is not its phone number. Only the operator sets it.
CREATE TABLE payout_destinations (
    account_id text COLLATE "C" PRIMARY KEY REFERENCES accounts,
    provider text NOT NULL,
    instrument jsonb NOT NULL
);

CREATE INDEX ledger_accounts_of_settlement ON ledger_accounts (kind)
    WHERE kind IN ('clearing', 'reserve', 'suspense', 'receivable');
