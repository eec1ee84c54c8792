-- Ids carry their type and sort by time, so an id is also a cursor.
CREATE FUNCTION new_id(prefix text) RETURNS text LANGUAGE sql VOLATILE AS $$
    SELECT prefix || '_'
        || to_hex((extract(epoch FROM clock_timestamp()) * 1e6)::bigint)
        || right(gen_random_uuid()::text, 11)
$$;

CREATE FUNCTION forbid_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION '% is append-only', TG_TABLE_NAME;
END $$;

-- A person or a merchant. A person who has not registered is a guest, and is upgraded in place.
CREATE TABLE accounts (
    id text COLLATE "C" PRIMARY KEY DEFAULT new_id('acct'),
    kind text NOT NULL CHECK (kind IN ('person', 'merchant')),
    msisdn text COLLATE "C" UNIQUE,
    name text,
    -- What others see: a merchant's approved name, or a given name and an initial.
    display_name text,
    country text NOT NULL,
    currency text NOT NULL,
    time_zone text NOT NULL,
    language text,
    member_number text COLLATE "C" UNIQUE,
    preferred_source text,
    -- False for a frozen person, and for a merchant not yet approved or suspended.
    active boolean NOT NULL,
    -- A person's registration, or a merchant's first approval.
    registered_at timestamptz,
    -- What pin_hash holds. A member number or reset code is good only for choosing a PIN.
    pin_state text NOT NULL DEFAULT 'none'
        CHECK (pin_state IN ('none', 'member_number', 'reset_code', 'set')),
    pin_key_version smallint,
    pin_salt bytea,
    pin_hash bytea,
    -- One mark per distinct wrong guess since the last right one.
    pin_misses bytea[] NOT NULL DEFAULT '{}',
    pin_locked_until timestamptz,
    pin_changed_by text,
    spent_on date,
    spent bigint NOT NULL DEFAULT 0,
    created_at timestamptz NOT NULL DEFAULT now()
) WITH (fillfactor = 80);
CREATE INDEX merchant_accounts ON accounts (id) WHERE kind = 'merchant';
CREATE INDEX unapproved_merchants ON accounts (id) WHERE kind = 'merchant' AND NOT active;

CREATE SEQUENCE till_numbers START 100001;

CREATE TABLE merchants (
    id text COLLATE "C" PRIMARY KEY REFERENCES accounts,
    till text NOT NULL UNIQUE DEFAULT nextval('till_numbers'),
    -- The owner's phone: it gets receipts and payouts, and may run the till by USSD.
    msisdn text COLLATE "C",
    fee_basis_points integer NOT NULL CHECK (fee_basis_points BETWEEN 0 AND 5000),
    fee_fixed bigint NOT NULL CHECK (fee_fixed >= 0)
);
CREATE INDEX ON merchants (msisdn);

CREATE TABLE blocks (
    payer_id text COLLATE "C" REFERENCES accounts,
    merchant_id text COLLATE "C" REFERENCES accounts,
    PRIMARY KEY (payer_id, merchant_id)
);

-- Every bearer token, by its hash. Revoking one deletes it.
CREATE TABLE credentials (
    token_hash bytea PRIMARY KEY,
    id text COLLATE "C" NOT NULL UNIQUE DEFAULT new_id('cred'),
    kind text NOT NULL,
    account_id text COLLATE "C" REFERENCES accounts,
    -- Who holds it, where that is not the account: a guest's number, a console user's id.
    holder text COLLATE "C",
    label text NOT NULL DEFAULT '',
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz
);
CREATE INDEX ON credentials (account_id);
CREATE INDEX ON credentials (holder) WHERE holder IS NOT NULL;
CREATE INDEX ON credentials (expires_at) WHERE expires_at IS NOT NULL;

-- The code itself is derived from the id with a key, so it is stored nowhere.
CREATE TABLE sign_in_codes (
    msisdn text COLLATE "C" PRIMARY KEY,
    id text COLLATE "C" NOT NULL UNIQUE,
    tries integer NOT NULL DEFAULT 0,
    expires_at timestamptz NOT NULL
);

CREATE TABLE allowances (
    name text COLLATE "C" PRIMARY KEY,
    used integer NOT NULL,
    resets_at timestamptz NOT NULL
) WITH (fillfactor = 70);
CREATE INDEX ON allowances (resets_at);

CREATE TABLE idempotency_keys (
    owner_id text COLLATE "C",
    key text COLLATE "C",
    fingerprint bytea NOT NULL,
    answer jsonb,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (owner_id, key)
);
CREATE INDEX ON idempotency_keys (created_at);

CREATE TABLE audit_log (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT now(),
    actor text NOT NULL,
    action text NOT NULL,
    subject_id text COLLATE "C" NOT NULL,
    detail jsonb NOT NULL DEFAULT '{}'
);
CREATE INDEX ON audit_log (subject_id, id);
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_log
    FOR EACH STATEMENT EXECUTE FUNCTION forbid_change();
