-- Someone who signs in to a console: a merchant's owner or cashier, or an operator.
CREATE TABLE console_users (
    id text COLLATE "C" PRIMARY KEY DEFAULT new_id('usr'),
    role text NOT NULL CHECK (role IN ('owner', 'cashier', 'operator')),
    merchant_id text COLLATE "C" REFERENCES merchants,
    username text COLLATE "C" NOT NULL,
    -- Null until they have chosen one.
    password_hash text,
    -- Sealed under the gateway's keys.
    totp_secret bytea,
    -- The time step of the last code accepted. Null until their app has given a first one.
    totp_step bigint,
    -- Wrong codes in a row that came with the right password.
    totp_misses integer NOT NULL DEFAULT 0,
    invitation_hash bytea UNIQUE,
    invitation_expires_at timestamptz,
    signed_in_at timestamptz,
    created_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE NULLS NOT DISTINCT (merchant_id, username),
    CONSTRAINT staff_have_merchants CHECK ((role = 'operator') = (merchant_id IS NULL)),
    CONSTRAINT operators_have_factors CHECK ((role = 'operator') = (totp_secret IS NOT NULL))
);

-- Numbers that were detached, so that an account and its payments can still be found by them.
CREATE TABLE former_numbers (
    msisdn text COLLATE "C",
    account_id text COLLATE "C" REFERENCES accounts,
    PRIMARY KEY (msisdn, account_id)
);
CREATE INDEX ON former_numbers (account_id);

-- A file between its preview and its import.
CREATE TABLE held_files (
    user_id text COLLATE "C" PRIMARY KEY REFERENCES console_users ON DELETE CASCADE,
    id text COLLATE "C" NOT NULL DEFAULT new_id('file'),
    data bytea NOT NULL,
    expires_at timestamptz NOT NULL
);

-- Today's sums, counted from the ledger when someone asks, so that no payment waits for them.
-- A crash empties both tables, and they are counted again.
CREATE UNLOGGED TABLE takings_marks (
    merchant_id text COLLATE "C" PRIMARY KEY,
    day date,
    counted_to bigint
) WITH (fillfactor = 50);

CREATE UNLOGGED TABLE takings (
    merchant_id text COLLATE "C",
    hour integer,
    count bigint NOT NULL,
    amount bigint NOT NULL,
    fees bigint NOT NULL,
    refunded bigint NOT NULL,
    PRIMARY KEY (merchant_id, hour)
) WITH (fillfactor = 50);

CREATE INDEX ON audit_log (actor, id);
CREATE UNIQUE INDEX one_record_per_operation ON audit_log (subject_id, (detail ->> 'operation'))
    WHERE detail ? 'operation';
