CREATE TABLE links (
    id text COLLATE "C" PRIMARY KEY DEFAULT new_id('link'),
    -- The unguessable part of its URL.
    code text COLLATE "C" NOT NULL UNIQUE,
    payee_id text COLLATE "C" NOT NULL REFERENCES accounts,
    -- Null when the payer chooses.
    amount bigint CHECK (amount > 0),
    currency text NOT NULL,
    description text,
    reference text,
    single_use boolean NOT NULL,
    -- How often the payee proposes that the payment be repeated.
    repeats text CHECK (repeats IN ('daily', 'weekly', 'monthly')),
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz,
    deactivated_at timestamptz
);
CREATE INDEX links_of_payee ON links (payee_id, id);

-- Which browser or session made each payment, and under which confirmation.
CREATE TABLE link_payments (
    link_id text COLLATE "C" REFERENCES links,
    visitor bytea,
    operation_id text COLLATE "C",
    fingerprint bytea NOT NULL,
    request_id text COLLATE "C" UNIQUE REFERENCES requests,
    PRIMARY KEY (link_id, visitor, operation_id)
);
CREATE INDEX ON link_payments (link_id, visitor, request_id);

CREATE INDEX failed_link_payments ON requests (payee_id, settled_at)
    WHERE kind = 'link' AND status IN ('cancelled', 'expired');
CREATE INDEX guest_history ON requests (payer_id, id)
    WHERE kind IN ('link', 'schedule') AND status = 'paid' AND provider IS NOT NULL;

-- Written with the attempt that is to save it, and a saved card once that has succeeded.
CREATE TABLE cards (
    id text COLLATE "C" PRIMARY KEY DEFAULT new_id('card'),
    account_id text COLLATE "C" NOT NULL REFERENCES accounts,
    attempt_id text COLLATE "C" NOT NULL UNIQUE REFERENCES attempts,
    -- What may use it: the browser with this hash, and the account's present PIN.
    browser bytea,
    under_pin boolean NOT NULL,
    removed_at timestamptz
);
CREATE INDEX cards_of_account ON cards (account_id, id) WHERE removed_at IS NULL;
