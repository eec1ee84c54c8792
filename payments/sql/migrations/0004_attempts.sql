-- One try at moving money through a provider, written before anything is sent.
CREATE TABLE attempts (
    id text COLLATE "C" PRIMARY KEY DEFAULT new_id('att'),
    operation text NOT NULL DEFAULT 'collect' CHECK (operation IN ('collect', 'refund', 'payout')),
    request_id text COLLATE "C" REFERENCES requests,
    -- The collection that a refund returns.
    original_id text COLLATE "C" REFERENCES attempts,
    provider text NOT NULL,
    key uuid NOT NULL UNIQUE DEFAULT gen_random_uuid(),
    reference text COLLATE "C" NOT NULL UNIQUE DEFAULT upper(right(gen_random_uuid()::text, 12)),
    callback_token text COLLATE "C" NOT NULL UNIQUE
        DEFAULT replace(gen_random_uuid()::text, '-', ''),
    amount bigint NOT NULL CHECK (amount > 0),
    currency text NOT NULL,
    msisdn text NOT NULL,
    instrument jsonb NOT NULL DEFAULT '{}',
    channel text,
    -- Only in `queued` is it certain that the provider has not acted.
    status text NOT NULL DEFAULT 'queued' CHECK (
        status IN ('queued', 'sent', 'pending', 'unknown', 'succeeded', 'failed', 'abandoned')
    ),
    category text,
    code text,
    detail text,
    provider_ref text COLLATE "C",
    receipt text COLLATE "C",
    -- The provider has acknowledged it, so it is never sent again.
    accepted boolean NOT NULL DEFAULT false,
    next_action jsonb,
    saved_instrument jsonb,
    -- What the latest callback claimed.
    hint jsonb,
    sends integer NOT NULL DEFAULT 0,
    polls integer NOT NULL DEFAULT 0,
    -- Raised by each worker that takes the attempt, so that an earlier one cannot release it.
    fence integer NOT NULL DEFAULT 0,
    -- While leased, due_at is the end of the lease. It is null once nothing is left to do.
    leased boolean NOT NULL DEFAULT false,
    due_at timestamptz DEFAULT now(),
    -- A callback or the payer's browser says that there is news.
    nudged boolean NOT NULL DEFAULT false,
    cancel_wanted boolean NOT NULL DEFAULT false,
    escalated boolean NOT NULL DEFAULT false,
    -- Ended on an operator's word, so the provider is still asked about it.
    watched boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT now(),
    first_sent_at timestamptz,
    finished_at timestamptz
);
CREATE INDEX attempts_of_request ON attempts (request_id, id);
CREATE UNIQUE INDEX one_live_attempt_per_request ON attempts (request_id)
    WHERE operation = 'collect' AND status IN ('queued', 'sent', 'pending', 'unknown');
-- One movement at the provider settles one attempt.
CREATE UNIQUE INDEX one_attempt_per_provider_ref ON attempts (provider_ref, provider, operation)
    WHERE provider_ref IS NOT NULL;
CREATE UNIQUE INDEX one_attempt_per_receipt ON attempts (receipt, provider, operation)
    WHERE receipt IS NOT NULL;
CREATE INDEX attempts_to_start ON attempts (provider, due_at)
    WHERE due_at IS NOT NULL AND (status = 'queued' OR nudged);
CREATE INDEX attempts_to_poll ON attempts (provider, due_at)
    WHERE due_at IS NOT NULL AND status <> 'queued' AND NOT nudged;
CREATE INDEX live_attempts ON attempts (created_at)
    WHERE status IN ('queued', 'sent', 'pending', 'unknown');
CREATE INDEX finished_attempts ON attempts (provider, finished_at) WHERE finished_at IS NOT NULL;
CREATE INDEX attempts_of_original ON attempts (original_id) WHERE original_id IS NOT NULL;

-- Kept for the operator. A null claim is a callback that said nothing about the outcome.
CREATE TABLE callbacks (
    attempt_id text COLLATE "C" NOT NULL,
    at timestamptz NOT NULL DEFAULT clock_timestamp(),
    claim jsonb,
    refusal text
);
CREATE INDEX ON callbacks (attempt_id, at);

-- A token bucket per provider, shared by all processes.
CREATE UNLOGGED TABLE poll_budgets (
    provider text PRIMARY KEY,
    tokens double precision NOT NULL,
    at timestamptz NOT NULL
);

-- While this has its one row, nothing is sent to any provider.
CREATE TABLE halt (
    single boolean PRIMARY KEY DEFAULT true CHECK (single),
    reason text NOT NULL,
    actor text NOT NULL,
    at timestamptz NOT NULL DEFAULT now()
);
