-- A merchant's file of requests.
CREATE TABLE bulk_uploads (
    id text COLLATE "C" PRIMARY KEY DEFAULT new_id('bulk'),
    merchant_id text COLLATE "C" NOT NULL REFERENCES accounts,
    filename text,
    currency text NOT NULL,
    status text NOT NULL DEFAULT 'checking'
        CHECK (status IN ('checking', 'ready', 'sending', 'sent', 'cancelling', 'cancelled')),
    -- The last line that the work of this status has dealt with.
    done_to integer NOT NULL DEFAULT 0,
    -- When a worker may next take it. For one that is ready, when it is thrown away unsent.
    due_at timestamptz DEFAULT now(),
    rows integer NOT NULL,
    faulty integer NOT NULL,
    -- Of the rows with no fault.
    amount bigint NOT NULL,
    -- What the merchant said when they confirmed it: payments.bulk.records.Sending.
    sending jsonb,
    confirmed_at timestamptz,
    created_at timestamptz NOT NULL DEFAULT now()
) WITH (fillfactor = 50);
CREATE INDEX bulk_uploads_due ON bulk_uploads (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX bulk_uploads_of_merchant ON bulk_uploads (merchant_id, id);
CREATE INDEX bulk_uploads_sending ON bulk_uploads (merchant_id, confirmed_at)
    WHERE status = 'sending';

CREATE TABLE bulk_rows (
    upload_id text COLLATE "C" REFERENCES bulk_uploads ON DELETE CASCADE,
    line integer,
    state text NOT NULL
        CHECK (state IN ('faulty', 'waiting', 'left_out', 'already_billed', 'refused', 'sent')),
    -- As written in the file, where it is faulty.
    msisdn text NOT NULL,
    amount bigint,
    name text,
    description text,
    reference text,
    -- The bill that the row stands for, whatever the file's format and order.
    fingerprint bytea,
    code text,
    detail text,
    name_check jsonb,
    request_id text COLLATE "C" REFERENCES requests,
    PRIMARY KEY (upload_id, line),
    CONSTRAINT sent_ones_have_requests CHECK ((state = 'sent') = (request_id IS NOT NULL))
) WITH (fillfactor = 50);

-- Every bill in a merchant's files, with its latest request, or null if it was only ever refused.
CREATE TABLE bills (
    merchant_id text COLLATE "C" REFERENCES accounts,
    fingerprint bytea,
    request_id text COLLATE "C" REFERENCES requests,
    PRIMARY KEY (merchant_id, fingerprint)
);

-- A member number is the same one whatever its case, punctuation and leading zeros.
CREATE FUNCTION member_key(member_number text) RETURNS text LANGUAGE sql IMMUTABLE STRICT AS $$
    SELECT ltrim(upper(regexp_replace(member_number, '[^A-Za-z0-9]', '', 'g')), '0')
$$;
CREATE UNIQUE INDEX one_account_per_member ON accounts (member_key(member_number))
    WHERE member_number IS NOT NULL;
