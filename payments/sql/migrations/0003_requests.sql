-- Every way that money comes in or changes hands is a request.
CREATE TABLE requests (
    id text COLLATE "C" PRIMARY KEY DEFAULT new_id('req'),
    kind text NOT NULL,
    payee_id text COLLATE "C" NOT NULL REFERENCES accounts,
    -- Null for a guest who has not shown that the number is theirs.
    payer_id text COLLATE "C" REFERENCES accounts,
    msisdn text COLLATE "C" NOT NULL,
    amount bigint NOT NULL,
    fee bigint NOT NULL,
    currency text NOT NULL,
    description text,
    reference text COLLATE "C",
    -- The link, schedule or bulk upload that made it.
    origin_id text COLLATE "C",
    -- At most one live or paid request holds a given key.
    exclusive_key text COLLATE "C",
    status text NOT NULL DEFAULT 'pending',
    -- If the attempt in flight fails, the request is cancelled unless it reopens and no cancel came.
    reopens boolean NOT NULL DEFAULT true,
    cancel_requested boolean NOT NULL DEFAULT false,
    -- The attempt in flight, or the one that paid, and its provider. Null for our own wallet.
    attempt_id text COLLATE "C",
    provider text,
    -- The channel and confirmation that claimed, paid or declined it.
    channel text,
    operation_id text,
    receipt text COLLATE "C",
    refunded bigint NOT NULL DEFAULT 0,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL,
    settled_at timestamptz,
    CONSTRAINT known_kind
        CHECK (kind IN ('request', 'link', 'schedule', 'till', 'transfer', 'topup')),
    CONSTRAINT known_status
        CHECK (status IN ('pending', 'processing', 'paid', 'declined', 'cancelled', 'expired')),
    CONSTRAINT sound_amounts CHECK (fee >= 0 AND fee < amount AND refunded BETWEEN 0 AND amount)
);
CREATE INDEX requests_of_payee ON requests (payee_id, id);
CREATE INDEX requests_of_payer ON requests (payer_id, id);
CREATE INDEX open_requests_of_payer ON requests (payer_id, id)
    WHERE status IN ('pending', 'processing');
CREATE INDEX requests_to_expire ON requests (expires_at) WHERE status = 'pending';
CREATE INDEX requests_by_reference ON requests (reference, payee_id, id) WHERE reference IS NOT NULL;
CREATE INDEX requests_of_origin ON requests (origin_id, id) WHERE origin_id IS NOT NULL;
CREATE INDEX requests_of_guest_number ON requests (msisdn, id) WHERE payer_id IS NULL;
CREATE UNIQUE INDEX one_request_per_receipt ON requests (receipt) WHERE receipt IS NOT NULL;
CREATE UNIQUE INDEX one_live_request_per_key ON requests (exclusive_key)
    WHERE exclusive_key IS NOT NULL AND status IN ('pending', 'processing', 'paid');

CREATE SEQUENCE receipt_numbers CACHE 64;

-- Answers that moved nothing (a second tap, a wrong PIN), kept to explain a payment later.
CREATE TABLE request_answers (
    request_id text COLLATE "C" NOT NULL,
    at timestamptz NOT NULL DEFAULT clock_timestamp(),
    action text NOT NULL,
    channel text,
    verdict text NOT NULL
);
CREATE INDEX ON request_answers (request_id);

-- One item of the transition; payments/transition.py describes the fields.
CREATE TYPE move AS (
    slot integer, request_id text, action text, actor_id text, channel text, operation_id text,
    pin_proof bytea, provider text, instrument jsonb, delay_s double precision,
    attempt_id text, fence integer, category text, code text, provider_receipt text
);

CREATE TYPE outcome AS (
    slot integer, request_id text, verdict text, changed boolean, status text, kind text,
    amount bigint, currency text, payee_name text, channel text, provider text, attempt_id text,
    receipt text, settled_at timestamptz, time_zone text, charged_once boolean, tries_left integer
);

-- A move judged against its request: the status that it leads to, if any, and its answer.
CREATE TYPE ruling AS (
    move move, from_status text, to_status text, today date, outcome outcome
);
