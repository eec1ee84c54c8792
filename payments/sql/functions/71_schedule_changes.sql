-- Every change locks the schedule's row first, as the scheduler does. So a change that races a
-- charge comes wholly before it or wholly after.

CREATE OR REPLACE FUNCTION party_to(s schedules, role text, account text)
RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE role
        WHEN 'payee' THEN s.payee_id = account
        WHEN 'payer' THEN s.payer_id = account
        ELSE s.payer_id = account AND NOT s.under_pin END
$$;

CREATE OR REPLACE FUNCTION lock_schedule(p_id text, role text, account text, statuses text[])
RETURNS schedules LANGUAGE plpgsql AS $$
DECLARE
    s schedules;
BEGIN
    SELECT * INTO s FROM schedules WHERE id = p_id AND party_to(schedules, role, account)
    FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        PERFORM refuse('NotFound', 'schedule_not_found', 'There is no such schedule.');
    ELSIF s.status = 'proposed' AND s.wake_at <= now() THEN
        s.status := 'expired';
    END IF;
    IF s.status <> ALL (statuses) THEN
        PERFORM refuse('Conflict',
            CASE s.status WHEN 'proposed' THEN 'schedule_not_agreed' ELSE 'schedule_ended' END,
            format('The schedule is %s.', s.status));
    END IF;
    RETURN s;
END $$;

-- Refuses terms under which no charge could be made.
CREATE OR REPLACE FUNCTION check_schedule(s schedules) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    obstacle CONSTANT text := schedule_obstacle(s);
    payee accounts;
BEGIN
    SELECT * INTO payee FROM accounts WHERE id = s.payee_id;
    IF payee.id IS NULL OR obstacle IS NOT NULL THEN
        PERFORM refuse('Forbidden', coalesce(obstacle, 'payee_unavailable'), CASE obstacle
            WHEN 'blocked_by_payer' THEN 'The payer has blocked this merchant.'
            WHEN 'number_detached' THEN 'The number has a new owner.'
            WHEN 'account_frozen' THEN 'The payer''s account cannot pay now.'
            ELSE 'This payee cannot take payments now.' END);
    ELSIF s.payer_id = s.payee_id THEN
        PERFORM refuse('Invalid', 'own_account', 'Payer and payee are the same account.');
    ELSIF payee.currency <> s.currency THEN
        PERFORM refuse('Invalid', 'currency_mismatch',
            format('The currency must be %s, which the payee holds.', payee.currency));
    ELSIF EXISTS (
        SELECT FROM merchants WHERE id = s.payee_id
            AND s.amount * fee_basis_points / 10000 + fee_fixed >= s.amount
    ) THEN
        PERFORM refuse('Invalid', 'amount_below_fee', 'The amount does not cover the fee.');
    END IF;
END $$;

-- `terms` is payments.schedules.records.Terms. With the payer's `consent` it starts at once;
-- without, it is a merchant's proposal.
CREATE OR REPLACE FUNCTION open_schedule(
    terms jsonb, p_msisdn text, place jsonb, consent jsonb, most jsonb
) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    s schedules := jsonb_populate_record(NULL::schedules, terms);
    payer CONSTANT accounts := person(p_msisdn, place);
    today CONSTANT date := (now() AT TIME ZONE payer.time_zone)::date;
BEGIN
    s.payer_id := coalesce(consent ->> 'payer_id', payer.id);
    s.msisdn := p_msisdn;
    IF consent IS NULL
        AND NOT EXISTS (SELECT FROM accounts WHERE id = s.payee_id AND kind = 'merchant' AND active)
    THEN
        PERFORM refuse('Forbidden', 'merchant_not_approved',
            'Only a merchant whom the operator has approved may propose a schedule.');
    END IF;
    PERFORM check_schedule(s);
    IF s.starts_on NOT BETWEEN today AND today + 366 THEN
        PERFORM refuse('Invalid', 'invalid_start', format(
            'starts_on must be within a year from %s, which is today for the payer.', today));
    ELSIF s.ends_on < coalesce(s.starts_on, today) THEN
        PERFORM refuse('Invalid', 'invalid_end', 'ends_on is before the first payment.');
    ELSIF (most ->> 'per_pair')::integer <= (
        SELECT count(*) FILTER (WHERE payee_id = s.payee_id) FROM schedules
        WHERE payer_id = payer.id AND wake_at IS NOT NULL
    ) THEN
        PERFORM refuse('LimitReached', 'too_many_schedules', format(
            'The limit of %s schedules between one payer and one payee is reached.',
            most ->> 'per_pair'));
    END IF;
    -- A proposal lapses with its first date, so agreeing never brings a charge for the past.
    INSERT INTO schedules (payee_id, payer_id, msisdn, amount, currency, description, reference,
        frequency, time_zone, starts_on, follows, ends_on, count, wake_at)
    VALUES (s.payee_id, payer.id, p_msisdn, s.amount, s.currency, s.description, s.reference,
        s.frequency, payer.time_zone, s.starts_on, s.follows, s.ends_on, s.count,
        (coalesce(s.starts_on, least(today + (most ->> 'proposal_days')::integer, s.ends_on))
            + time '24:00') AT TIME ZONE payer.time_zone)
    RETURNING * INTO s;
    IF consent IS NULL THEN
        PERFORM announce('schedule.proposed', s.id);
    ELSE
        PERFORM agree_schedule(s.id, 'payer', payer.id, s.amount, consent);
    END IF;
    RETURN s.id;
END $$;

-- Accepts a proposal or a new amount, resumes, or changes the source. `shown_amount` is what the
-- payer saw, so an amount that changed under them is never agreed.
CREATE OR REPLACE FUNCTION agree_schedule(
    p_id text, role text, account text, shown_amount bigint, consent jsonb
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    s schedules := lock_schedule(p_id, role, account, '{proposed,active,paused}');
    given CONSTANT consents := jsonb_populate_record(NULL::consents, consent);
    today CONSTANT date := (now() AT TIME ZONE s.time_zone)::date;
BEGIN
    IF shown_amount <> s.amount AND shown_amount IS DISTINCT FROM s.proposed_amount THEN
        PERFORM refuse('Conflict', 'terms_changed',
            'That is not the amount of this schedule; read it again.');
    ELSIF s.status = 'active' AND EXISTS (
        SELECT FROM consents WHERE id = s.consent_id AND amount = shown_amount
            AND source = given.source AND card_id IS NOT DISTINCT FROM given.card_id
    ) THEN
        RETURN;
    END IF;
    -- A date that came during a pause stays unpaid, even if no scheduler was running to see it.
    WHILE s.status = 'paused' AND s.next_at <= now() LOOP
        PERFORM close_occurrence(s, 'skipped', 'paused');
        s := lock_schedule(p_id, role, account, '{paused}');
    END LOOP;
    s.amount := shown_amount;
    s.msisdn := coalesce((SELECT msisdn FROM accounts WHERE id = s.payer_id), s.msisdn);
    PERFORM check_schedule(s);
    IF s.status = 'proposed' THEN
        s.starts_on := coalesce(s.starts_on, today);
        s.next_at := CASE WHEN s.starts_on = today THEN now() ELSE occurrence_time(s, 1) END;
    END IF;
    INSERT INTO consents
        (schedule_id, from_number, amount, method, source, card_id, channel, under_pin)
    VALUES (s.id, s.next_number, s.amount, given.method, given.source, given.card_id,
        given.channel, given.under_pin)
    RETURNING id INTO s.consent_id;
    s.noticed := notice_time(s) <= now();
    UPDATE schedules SET status = 'active', reason = NULL, consent_id = s.consent_id,
        amount = s.amount, proposed_amount = nullif(proposed_amount, s.amount), msisdn = s.msisdn,
        under_pin = under_pin OR given.under_pin, starts_on = s.starts_on, next_at = s.next_at,
        noticed = s.noticed, wake_at = CASE WHEN s.noticed THEN s.next_at ELSE notice_time(s) END
    WHERE id = s.id;
    PERFORM announce('schedule.agreed', s.id, jsonb_build_object(
        'amount', s.amount, 'at', s.next_at, 'was', s.status));
END $$;

CREATE OR REPLACE FUNCTION propose_amount(
    p_id text, role text, account text, p_amount bigint, most_a_day integer
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    s schedules := lock_schedule(p_id, role, account, '{proposed,active,paused}');
BEGIN
    IF p_amount = coalesce(s.proposed_amount, s.amount) THEN
        RETURN;
    ELSIF p_amount = s.amount THEN
        UPDATE schedules SET proposed_amount = NULL WHERE id = s.id;
        RETURN;
    END IF;
    s.amount := p_amount;
    PERFORM check_schedule(s);
    PERFORM use_allowance('amounts:' || s.id, most_a_day, 86400, 'too_many_changes',
        'new amounts a day for one schedule');
    IF s.status = 'proposed' THEN
        UPDATE schedules SET amount = p_amount WHERE id = s.id;
        PERFORM announce('schedule.proposed', s.id);
    ELSE
        UPDATE schedules SET proposed_amount = p_amount WHERE id = s.id;
        PERFORM announce('schedule.amount_proposed', s.id, jsonb_build_object('amount', p_amount));
    END IF;
END $$;

-- Turns down a proposal, or a new amount; then the old one goes on.
CREATE OR REPLACE FUNCTION decline_schedule(p_id text, role text, account text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    s CONSTANT schedules := lock_schedule(p_id, role, account, '{proposed,active,paused,declined}');
BEGIN
    IF s.status = 'proposed' THEN
        PERFORM end_schedule(s.id, 'declined', NULL);
    ELSIF s.proposed_amount IS NOT NULL THEN
        UPDATE schedules SET proposed_amount = NULL WHERE id = s.id;
        PERFORM announce('schedule.amount_declined', s.id,
            jsonb_build_object('amount', s.proposed_amount));
    END IF;
END $$;

CREATE OR REPLACE FUNCTION pause_schedule(p_id text, role text, account text)
RETURNS void LANGUAGE sql AS $$
    SELECT hold_schedule((lock_schedule(p_id, role, account, '{active,paused}')).id, 'payer')
$$;

-- By number, so that a repeat does not skip two, nor a late one the wrong date.
CREATE OR REPLACE FUNCTION skip_occurrence(p_id text, role text, account text, p_number integer)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    s CONSTANT schedules := lock_schedule(p_id, role, account, '{active,paused,finished}');
    earlier CONSTANT text := outcome FROM occurrences WHERE schedule_id = s.id AND number = p_number;
BEGIN
    IF earlier = 'requested' THEN
        PERFORM refuse('Conflict', 'too_late_to_skip', 'That payment has already been requested.');
    ELSIF earlier IS NOT NULL THEN
        RETURN;
    ELSIF s.status = 'finished' OR p_number <> s.next_number THEN
        PERFORM refuse('Conflict', 'not_next', 'Only the next payment can be skipped.');
    END IF;
    PERFORM close_occurrence(s, 'skipped', CASE role WHEN 'payee' THEN role ELSE 'payer' END);
END $$;

-- Also cancels an unpaid request. One that a provider is working on is cancelled if that fails.
CREATE OR REPLACE FUNCTION cancel_schedule(p_id text, role text, account text, rules jsonb)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    s CONSTANT schedules :=
        lock_schedule(p_id, role, account, '{proposed,active,paused,cancelled,finished}');
BEGIN
    PERFORM end_schedule(s.id, 'cancelled', CASE role WHEN 'payee' THEN role ELSE 'payer' END);
    PERFORM transition(ARRAY(
        SELECT jsonb_populate_record(NULL::move,
            jsonb_build_object('slot', 0, 'request_id', id, 'action', 'cancel'))
        FROM requests
        WHERE payer_id = s.payer_id AND status IN ('pending', 'processing') AND origin_id = s.id
    ), rules);
END $$;

CREATE OR REPLACE FUNCTION cancel_blocked_schedules() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM end_schedule(id, 'cancelled', 'blocked_by_payer') FROM (
        SELECT id FROM schedules
        WHERE payer_id = NEW.payer_id AND wake_at IS NOT NULL AND payee_id = NEW.merchant_id
        ORDER BY id
    ) AS live;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER cancel_schedules AFTER INSERT ON blocks
    FOR EACH ROW EXECUTE FUNCTION cancel_blocked_schedules();
