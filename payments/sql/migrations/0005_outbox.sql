-- What has happened and is yet to be told, written by the transaction in which it happened.
CREATE TABLE outbox (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    topic text NOT NULL,
    subject_id text COLLATE "C" NOT NULL,
    detail jsonb,
    created_at timestamptz NOT NULL DEFAULT now()
);
