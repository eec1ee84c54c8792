-- Providers' own records. A line is kept once, however many statements list it.
CREATE TABLE statement_lines (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    provider text NOT NULL,
    receipt text COLLATE "C" NOT NULL,
    is_fee boolean NOT NULL,
    -- Positive into our account at the provider.
    amount bigint NOT NULL CHECK (amount <> 0),
    currency text NOT NULL,
    kind text NOT NULL,
    at timestamptz NOT NULL,
    key text,
    reference text,
    provider_ref text,
    msisdn text,
    -- The reference read as a phone number, if it is one.
    reference_msisdn text,
    -- The last run that listed it, and how many times.
    run_id bigint NOT NULL,
    listed integer NOT NULL,
    state text NOT NULL DEFAULT 'new' CHECK (state IN ('new', 'unmatched', 'done')),
    attempt_id text COLLATE "C" UNIQUE REFERENCES attempts,
    UNIQUE (receipt, provider, is_fee, amount)
) WITH (fillfactor = 80);
CREATE INDEX lines_to_match ON statement_lines (provider, id) WHERE state <> 'done';

-- People type a Paybill reference in any case.
CREATE INDEX pending_requests_by_reference ON requests (upper(reference))
    WHERE status = 'pending' AND reference IS NOT NULL;

CREATE TABLE reconciliations (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    provider text NOT NULL,
    source text NOT NULL,
    period_start timestamptz,
    period_end timestamptz,
    lines integer,
    started_at timestamptz NOT NULL DEFAULT now(),
    finished_at timestamptz
);
CREATE INDEX ON reconciliations (provider, id);

CREATE TABLE reconciliation_turns (
    provider text PRIMARY KEY,
    due_at timestamptz NOT NULL,
    covered_until timestamptz NOT NULL
);

-- The operator's queue.
CREATE TABLE cases (
    id text COLLATE "C" PRIMARY KEY DEFAULT new_id('case'),
    kind text NOT NULL CHECK (kind IN ('unknown_outcome', 'late_money', 'late_payout',
        'wrong_amount', 'missing_here', 'missing_there', 'duplicate')),
    provider text NOT NULL,
    -- What the provider has, or may have, beyond what our books have placed.
    amount bigint NOT NULL,
    currency text NOT NULL,
    -- The amount is in the suspense account for as long as the case is open.
    held boolean NOT NULL DEFAULT false,
    attempt_id text COLLATE "C" REFERENCES attempts,
    line_id bigint REFERENCES statement_lines,
    detail text NOT NULL,
    opened_at timestamptz NOT NULL DEFAULT now(),
    resolution text,
    resolved_by text,
    note text,
    resolved_at timestamptz,
    CONSTRAINT opened_once UNIQUE NULLS NOT DISTINCT (attempt_id, line_id, kind),
    CHECK (amount > 0 OR NOT held)
);
CREATE INDEX open_cases ON cases (id) WHERE resolved_at IS NULL;
CREATE INDEX cases_of_line ON cases (line_id) WHERE line_id IS NOT NULL;
