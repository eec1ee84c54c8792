-- What has happened and is yet to be told, written by the transaction in which it happened.
-- This table and the next are emptied as fast as they fill, so they are vacuumed eagerly.
CREATE TABLE outbox (
    id bigint GENERATED ALWAYS AS IDENTITY,
    topic text NOT NULL,
    subject_id text COLLATE "C" NOT NULL,
    detail jsonb,
    created_at timestamptz NOT NULL DEFAULT now(),
    -- A row that could not be fanned out is kept, and steps aside until due_at.
    failures integer NOT NULL DEFAULT 0,
    due_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (due_at, id)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000,
    autovacuum_vacuum_cost_delay = 0, vacuum_truncate = false);

-- One message to one address. The row is deleted when it is sent, refused or too old.
CREATE TABLE deliveries (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- The service that carries it. Each lane has its own concurrency.
    lane text COLLATE "C" NOT NULL,
    -- Within a lane, queues take turns, so one merchant's backlog holds up nobody else.
    queue text COLLATE "C" NOT NULL CHECK (queue <> ''),
    -- A phone number, or the id of a device or a webhook endpoint.
    address text COLLATE "C" NOT NULL,
    content jsonb NOT NULL,
    request_id text COLLATE "C",
    -- It asks for the request to be paid, so it is sent only while that is possible.
    prompts boolean NOT NULL DEFAULT false,
    tries integer NOT NULL DEFAULT 0,
    leased boolean NOT NULL DEFAULT false,
    -- Null when ready. Otherwise the end of a delay, a back-off or a worker's lease.
    due_at timestamptz,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000,
    autovacuum_vacuum_cost_delay = 0, vacuum_truncate = false);
CREATE INDEX ready_deliveries ON deliveries (lane, queue, id) WHERE due_at IS NULL;
CREATE INDEX waiting_deliveries ON deliveries (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX prompts_of_request ON deliveries (request_id) WHERE prompts;

-- A device belongs to a session, so whatever ends the session ends its pushes.
CREATE TABLE devices (
    id text COLLATE "C" PRIMARY KEY DEFAULT new_id('dev'),
    session_id text COLLATE "C" NOT NULL UNIQUE REFERENCES credentials (id) ON DELETE CASCADE,
    account_id text COLLATE "C" NOT NULL REFERENCES accounts,
    service text NOT NULL CHECK (service IN ('fcm', 'apns', 'webpush')),
    -- For Web Push, the subscription's endpoint, with its two keys.
    token text COLLATE "C" NOT NULL,
    p256dh text,
    auth text,
    created_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (service, token)
);
CREATE INDEX ON devices (account_id);

-- Ids rise in the order of commit, so a merchant who polls from a cursor misses nothing.
CREATE TABLE events (
    id text COLLATE "C" PRIMARY KEY DEFAULT new_id('evt'),
    merchant_id text COLLATE "C" NOT NULL,
    type text NOT NULL,
    happened_at timestamptz NOT NULL,
    data jsonb NOT NULL
);
CREATE INDEX ON events (merchant_id, id);

CREATE TABLE webhook_endpoints (
    id text COLLATE "C" PRIMARY KEY DEFAULT new_id('hook'),
    merchant_id text COLLATE "C" NOT NULL REFERENCES merchants,
    url text NOT NULL,
    enabled boolean NOT NULL DEFAULT true,
    -- Sealed under the gateway's keys.
    secret text NOT NULL,
    previous_secret text,
    previous_secret_expires_at timestamptz,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON webhook_endpoints (merchant_id);

-- One row per try. It names no foreign key, so deleting an endpoint never waits on a worker.
CREATE TABLE webhook_log (
    id text COLLATE "C" PRIMARY KEY DEFAULT new_id('try'),
    endpoint_id text COLLATE "C" NOT NULL,
    event_id text COLLATE "C" NOT NULL,
    try integer NOT NULL,
    outcome text NOT NULL CHECK (outcome IN ('delivered', 'retrying', 'failed')),
    detail text NOT NULL,
    duration_ms integer NOT NULL,
    next_try_at timestamptz,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON webhook_log (endpoint_id, id);
CREATE INDEX ON webhook_log (event_id);
