-- `draft` is payments.requests.Draft, with the payer's `place`. If it names a `provider` and the
-- payer has no wallet with us, the request is claimed for that provider's own PIN prompt at once.
CREATE OR REPLACE FUNCTION create_request(draft jsonb, rules jsonb) RETURNS requests
LANGUAGE plpgsql AS $$
DECLARE
    r requests := jsonb_populate_record(NULL::requests, draft);
    prompts CONSTANT boolean := (draft ->> 'prompts')::boolean;
    payee record;
    payer accounts;
    most_pending CONSTANT integer := rules ->> 'pending_per_pair';
BEGIN
    SELECT a.kind, a.active AND a.registered_at IS NOT NULL AS active, a.currency,
        m.fee_basis_points, m.fee_fixed
    INTO payee FROM accounts a LEFT JOIN merchants m USING (id) WHERE a.id = r.payee_id;
    IF payee.active IS NOT TRUE AND r.kind = 'request' THEN
        PERFORM refuse('Forbidden', 'merchant_not_approved',
            'Only a merchant whom the operator has approved may send requests.');
    ELSIF payee.active IS NOT TRUE OR (r.kind = 'request' AND payee.kind <> 'merchant') THEN
        PERFORM refuse('Forbidden', 'payee_unavailable', 'This payee cannot take payments now.');
    ELSIF payee.currency <> r.currency THEN
        PERFORM refuse('Invalid', 'currency_mismatch',
            format('The currency must be %s, which the payee holds.', payee.currency));
    END IF;
    r.fee := coalesce(r.amount * payee.fee_basis_points / 10000 + payee.fee_fixed, 0);
    IF r.fee >= r.amount THEN
        PERFORM refuse('Invalid', 'amount_below_fee', 'The amount does not cover the fee.');
    END IF;

    IF NOT (draft ->> 'anonymous')::boolean THEN
        payer := person(r.msisdn, draft -> 'place');
        IF payer.id <> r.payer_id THEN
            PERFORM refuse('Forbidden', 'number_detached', 'The number has a new owner.');
        ELSIF (payer.id = r.payee_id) <> (r.kind = 'topup') THEN
            PERFORM refuse('Invalid', 'own_account', 'Payer and payee are the same account.');
        END IF;
    END IF;
    IF r.kind = 'request' THEN
        IF EXISTS (SELECT FROM blocks WHERE payer_id = payer.id AND merchant_id = r.payee_id) THEN
            PERFORM refuse('Forbidden', 'blocked_by_payer', 'The payer has blocked this merchant.');
        ELSIF most_pending <= (
            SELECT count(*) FILTER (WHERE payee_id = r.payee_id) FROM requests
            WHERE payer_id = payer.id AND status IN ('pending', 'processing')
        ) THEN
            PERFORM refuse('LimitReached', 'too_many_pending', format(
                'The limit of %s open requests from one merchant to one payer is reached.',
                most_pending));
        END IF;
    END IF;

    INSERT INTO requests (kind, payee_id, payer_id, msisdn, amount, fee, currency, description,
        reference, origin_id, exclusive_key, reopens, expires_at)
    VALUES (r.kind, r.payee_id, payer.id, r.msisdn, r.amount, r.fee, r.currency, r.description,
        r.reference, r.origin_id, r.exclusive_key, coalesce(r.reopens, true),
        now() + make_interval(secs => (draft ->> 'expires_in_s')::integer))
    ON CONFLICT (exclusive_key)
        WHERE exclusive_key IS NOT NULL AND status IN ('pending', 'processing', 'paid') DO NOTHING
    RETURNING * INTO r;
    IF NOT FOUND THEN
        PERFORM refuse('Conflict', 'already_taken', 'This is already paid or being paid.');
    END IF;

    IF prompts AND draft ->> 'provider' IS NOT NULL AND payer.registered_at IS NULL THEN
        PERFORM transition(ARRAY[jsonb_populate_record(NULL::move, jsonb_build_object(
            'slot', 0, 'request_id', r.id, 'action', 'claim', 'actor_id', payer.id,
            'channel', CASE WHEN r.kind = 'schedule' THEN 'schedule' ELSE 'ussd' END,
            'provider', draft ->> 'provider'))], rules);
        SELECT * INTO r FROM requests WHERE id = r.id;
    END IF;
    IF prompts AND r.status = 'pending' THEN
        PERFORM announce('request.created', r.id);
    END IF;
    RETURN r;
END $$;

CREATE OR REPLACE FUNCTION remind(request text, most_per_hour integer) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (
        SELECT FROM requests r JOIN accounts payee ON payee.id = r.payee_id
        WHERE r.id = request AND r.kind = 'request' AND r.status = 'pending'
            AND r.expires_at > now() AND payee.active
    ) THEN
        RETURN false;
    END IF;
    PERFORM use_allowance('reminders:' || request, most_per_hour, 3600, 'too_many_reminders',
        'reminders an hour for one request');
    PERFORM announce('request.reminded', request);
    RETURN true;
END $$;
