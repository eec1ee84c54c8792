-- One try at moving money through a provider, written before anything is sent.
CREATE TABLE attempts (
    id text COLLATE "C" PRIMARY KEY DEFAULT new_id('att'),
    operation text NOT NULL DEFAULT 'collect' CHECK (operation IN ('collect', 'refund', 'payout')),
    request_id text COLLATE "C" REFERENCES requests,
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
    status text NOT NULL DEFAULT 'queued' CHECK (
        status IN ('queued', 'sent', 'pending', 'unknown', 'succeeded', 'failed', 'abandoned')
    ),
    -- Raised by each worker that takes the attempt, so that an earlier one cannot end it.
    fence integer NOT NULL DEFAULT 0,
    category text,
    code text,
    provider_ref text COLLATE "C",
    receipt text COLLATE "C",
    created_at timestamptz NOT NULL DEFAULT now(),
    due_at timestamptz NOT NULL DEFAULT now(),
    finished_at timestamptz
);
CREATE INDEX attempts_of_request ON attempts (request_id, id);
CREATE UNIQUE INDEX one_live_attempt_per_request ON attempts (request_id)
    WHERE operation = 'collect' AND status IN ('queued', 'sent', 'pending', 'unknown');
