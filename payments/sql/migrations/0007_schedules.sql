-- A standing agreement to pay. Each date on it is an occurrence, numbered from 1.
CREATE TABLE schedules (
    id text COLLATE "C" PRIMARY KEY DEFAULT new_id('sch'),
    payee_id text COLLATE "C" NOT NULL REFERENCES accounts,
    payer_id text COLLATE "C" NOT NULL REFERENCES accounts,
    -- The payer's number when they last agreed. Nothing is charged once the account has lost it.
    msisdn text COLLATE "C" NOT NULL,
    amount bigint NOT NULL CHECK (amount > 0),
    -- The payee's new amount, which waits for the payer's consent.
    proposed_amount bigint CHECK (proposed_amount > 0),
    currency text NOT NULL,
    description text,
    reference text COLLATE "C",
    frequency text NOT NULL CHECK (frequency IN ('daily', 'weekly', 'monthly')),
    time_zone text NOT NULL,
    -- Null in a proposal that starts on the day it is agreed.
    starts_on date,
    -- The day of the payment that it repeats, if any. Its dates are then counted from that day.
    follows date,
    ends_on date,
    count integer CHECK (count > 0),
    status text NOT NULL DEFAULT 'proposed' CHECK (status IN (
        'proposed', 'active', 'paused', 'declined', 'expired', 'cancelled', 'finished')),
    -- Who or what paused or cancelled it.
    reason text,
    consent_id bigint,
    -- Once agreed under a PIN, it is hidden from guests, who have shown only that they hold the SIM.
    under_pin boolean NOT NULL DEFAULT false,
    next_number integer NOT NULL DEFAULT 1,
    next_at timestamptz,
    -- The payer has been told of the next charge, by a notice or by agreeing just before it.
    noticed boolean NOT NULL DEFAULT false,
    -- When the scheduler next has something to do here.
    wake_at timestamptz,
    created_at timestamptz NOT NULL DEFAULT now(),
    CONSTRAINT live_ones_wake
        CHECK ((status IN ('proposed', 'active', 'paused')) = (wake_at IS NOT NULL)),
    CONSTRAINT running_ones_are_agreed
        CHECK (status NOT IN ('active', 'paused') OR (consent_id, next_at, starts_on) IS NOT NULL)
);
CREATE INDEX schedules_to_wake ON schedules (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX schedules_of_payee ON schedules (payee_id, id);
CREATE INDEX schedules_of_payer ON schedules (payer_id, id);
CREATE INDEX live_schedules_of_payee ON schedules (payee_id, id) WHERE wake_at IS NOT NULL;
CREATE INDEX live_schedules_of_payer ON schedules (payer_id, id) WHERE wake_at IS NOT NULL;

-- What the payer agreed to, and how. Every charge points to the consent that allowed it.
CREATE TABLE consents (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    schedule_id text COLLATE "C" NOT NULL REFERENCES schedules,
    from_number integer NOT NULL,
    amount bigint NOT NULL,
    method text NOT NULL CHECK (method IN ('wallet', 'operator_wallet', 'card', 'mobile_money')),
    source text NOT NULL,
    card_id text COLLATE "C",
    channel text NOT NULL,
    under_pin boolean NOT NULL,
    at timestamptz NOT NULL DEFAULT now(),
    CONSTRAINT wallets_need_a_pin CHECK (under_pin OR method IN ('card', 'mobile_money')),
    CONSTRAINT cards_are_named CHECK ((method = 'card') = (card_id IS NOT NULL))
);
ALTER TABLE schedules ADD FOREIGN KEY (consent_id) REFERENCES consents;

-- What became of each date. The primary key is what makes a charge happen once.
CREATE TABLE occurrences (
    schedule_id text COLLATE "C" REFERENCES schedules,
    number integer,
    due_at timestamptz NOT NULL,
    outcome text NOT NULL CHECK (outcome IN ('requested', 'skipped', 'missed')),
    reason text,
    request_id text COLLATE "C" UNIQUE REFERENCES requests,
    consent_id bigint NOT NULL REFERENCES consents,
    PRIMARY KEY (schedule_id, number),
    CONSTRAINT requested_ones_have_requests CHECK ((outcome = 'requested') = (request_id IS NOT NULL))
);

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON consents
    FOR EACH STATEMENT EXECUTE FUNCTION forbid_change();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON occurrences
    FOR EACH STATEMENT EXECUTE FUNCTION forbid_change();
