-- Where a case's amount stands until it is resolved.
CREATE OR REPLACE FUNCTION account_of_case(c cases) RETURNS text LANGUAGE sql AS $$
    SELECT ledger_account(CASE WHEN c.held THEN 'suspense' ELSE 'clearing' END, c.provider, c.currency)
$$;

-- Undoes a case's hold, since its money is booked some other way.
CREATE OR REPLACE FUNCTION unhold(c cases) RETURNS void LANGUAGE sql AS $$
    SELECT move_money('correction', c.id, account_of_case(c),
        ledger_account('clearing', c.provider, c.currency), c.amount) WHERE c.held
$$;

-- One payment can be in the queue twice, as an unknown attempt and as a line that names none.
CREATE OR REPLACE FUNCTION check_receipt_unbooked(c cases, p_receipt text) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    spellings CONSTANT text[] := ARRAY[p_receipt, upper(p_receipt), lower(p_receipt)];
    booked_as text;
BEGIN
    PERFORM FROM statement_lines WHERE receipt = ANY (spellings) AND provider = c.provider
    ORDER BY id FOR NO KEY UPDATE;
    IF c.line_id IS NULL THEN
        SELECT other.id INTO booked_as FROM statement_lines l JOIN cases other ON other.line_id = l.id
        WHERE l.receipt = ANY (spellings) AND (l.provider, l.amount) = (c.provider, c.amount)
            AND other.kind = 'missing_here' AND other.resolution <> 'dismiss';
    ELSE
        SELECT id INTO booked_as FROM attempts a
        WHERE receipt = ANY (spellings) AND status = 'succeeded'
            AND (provider, signed_amount(a)) = (c.provider, c.amount);
    END IF;
    IF booked_as IS NOT NULL THEN
        PERFORM refuse('Conflict', 'receipt_taken',
            format('That receipt is already booked, by %s.', booked_as));
    END IF;
END $$;

-- The operator's word on a live attempt. Unless it succeeded, the provider is still asked.
CREATE OR REPLACE FUNCTION decide_attempt(a attempts, action text, receipt text, rules jsonb)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF action = 'succeeded' THEN
        IF NOT attempt_succeeded(
            a.id, jsonb_build_object('state', 'succeeded', 'receipt', receipt), rules
        ) THEN
            PERFORM refuse('Conflict', 'receipt_taken', 'That receipt is another attempt''s.');
        END IF;
        RETURN;
    ELSIF action = 'abandon' THEN
        PERFORM end_attempt(a, 'abandon', 'unknown', 'unconfirmed', rules);
    ELSE
        PERFORM end_attempt(a, 'release', 'retryable', 'provider_unavailable', rules);
    END IF;
    PERFORM retire_attempt(a.id, a.status <> 'queued');
END $$;

CREATE OR REPLACE FUNCTION resolve_to_account(c cases, p_account text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (
        SELECT FROM ledger_accounts
        WHERE id = p_account AND kind IN ('wallet', 'merchant') AND currency = c.currency
    ) THEN
        PERFORM refuse('Invalid', 'no_wallet', format('That account holds no %s.', c.currency));
    ELSIF c.amount > 0 THEN
        PERFORM move_money('correction', c.id, account_of_case(c), p_account, c.amount);
    ELSE
        PERFORM force_debit('correction', c.id, p_account, account_of_case(c), -c.amount, NULL);
    END IF;
END $$;

-- Money that came in pays a pending request; money that went out reverses a paid one.
CREATE OR REPLACE FUNCTION resolve_to_request(c cases, l statement_lines, named text, rules jsonb)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    r requests;
    reversal_id CONSTANT text := new_id('rev');
BEGIN
    SELECT * INTO r FROM requests WHERE id = named OR receipt = upper(named) FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        PERFORM refuse('NotFound', 'request_not_found', 'There is no such payment request.');
    ELSIF c.amount < 0 THEN
        IF r.status <> 'paid' OR r.provider IS DISTINCT FROM c.provider
            OR r.currency <> c.currency OR r.amount < -c.amount
        THEN
            PERFORM refuse('Conflict', 'request_does_not_fit',
                'That request was not paid with this much through this provider.');
        END IF;
        INSERT INTO disbursements (id, kind, account_id, request_id, case_id, amount, currency,
            msisdn, provider, status, finished_at)
        VALUES (reversal_id, 'reversal', r.payee_id, r.id, c.id, -c.amount, c.currency, r.msisdn,
            c.provider, 'succeeded', now());
        PERFORM recount_refunded(r.id);
        PERFORM force_debit('reversal', reversal_id, r.payee_id, account_of_case(c), -c.amount, NULL);
        PERFORM announce('reversal.succeeded', reversal_id);
    ELSIF (r.amount, r.currency) <> (c.amount, c.currency) OR NOT (CASE
        WHEN l.id IS NOT NULL THEN pay_with_line(r.id, l, rules)
        WHEN r.id = (SELECT request_id FROM attempts WHERE id = c.attempt_id)
            THEN pay_with_arrived_money(r.id, c.provider, c.attempt_id, rules) IS NOT NULL
        ELSE false END
    ) THEN
        PERFORM refuse('Conflict', 'request_does_not_fit',
            'That request is not pending for this amount, or cannot take this money.');
    ELSE
        PERFORM unhold(c);
    END IF;
END $$;

-- `route` is the provider and msisdn of a payout, for money that no attempt of ours collected.
CREATE OR REPLACE FUNCTION return_held_money(c cases, a attempts, route jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    d disbursements;
BEGIN
    d.kind := 'return';
    d.account_id := account_of_case(c);
    d.case_id := c.id;
    d.amount := c.amount;
    d.fee := 0;
    d.currency := c.currency;
    d.request_id := CASE WHEN route IS NULL THEN a.request_id END;
    d.provider := coalesce(route ->> 'provider', c.provider);
    d.msisdn := coalesce(route ->> 'msisdn', a.msisdn);
    PERFORM start_disbursement(d, NULL, CASE WHEN route IS NULL THEN a.id END, NULL);
END $$;

-- payments/settlement/cases.py says which actions each case allows, and what each target is.
CREATE OR REPLACE FUNCTION resolve_case(
    p_id text, action text, target text, route jsonb, p_note text, actor text, rules jsonb
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    c cases;
    l statement_lines;
    a attempts;
BEGIN
    SELECT * INTO STRICT c FROM cases WHERE id = p_id;
    SELECT * INTO l FROM statement_lines WHERE id = c.line_id FOR NO KEY UPDATE;
    IF action = 'succeeded' OR (c.kind = 'missing_here' AND action NOT IN ('attempt', 'dismiss')) THEN
        PERFORM check_receipt_unbooked(c, coalesce(l.receipt, target));
    END IF;
    a := lock_attempt(CASE WHEN action = 'attempt' THEN target ELSE c.attempt_id END);
    UPDATE cases SET resolution = action, resolved_by = actor, note = p_note, resolved_at = now()
    WHERE id = p_id AND resolved_at IS NULL;
    IF NOT FOUND THEN
        PERFORM refuse('Conflict', 'case_resolved', 'This case is already resolved.');
    END IF;
    IF c.kind = 'missing_here' OR c.held THEN
        UPDATE statement_lines SET state = 'done' WHERE id = l.id;
    END IF;
    CASE action
    WHEN 'succeeded', 'failed', 'abandon' THEN
        PERFORM decide_attempt(a, action, target, rules);
    WHEN 'account' THEN
        PERFORM resolve_to_account(c, target);
    WHEN 'request' THEN
        PERFORM resolve_to_request(c, l, target, rules);
    WHEN 'return' THEN
        PERFORM return_held_money(c, a, route);
    WHEN 'bank', 'write_off' THEN
        PERFORM move_money('correction', c.id, account_of_case(c), ledger_account(
            CASE WHEN action = 'bank' THEN 'funding' ELSE 'write_offs' END, 'operator', c.currency),
            c.amount);
    WHEN 'attempt' THEN
        IF a.provider IS DISTINCT FROM l.provider OR sign(signed_amount(a)) <> sign(l.amount)
            OR EXISTS (SELECT FROM statement_lines WHERE attempt_id = a.id)
        THEN
            PERFORM refuse('Conflict', 'attempt_does_not_fit',
                'No such attempt, at this provider and in this direction, still lacks its line.');
        ELSIF NOT attach_line(l, a.id, actor, rules) THEN
            PERFORM refuse('Conflict', 'receipt_taken', 'That receipt is another attempt''s.');
        END IF;
        PERFORM unhold(c);
    WHEN 'dismiss' THEN
        PERFORM unhold(c);
    END CASE;
    PERFORM audit(actor, 'case.' || action, p_id, jsonb_strip_nulls(jsonb_build_object(
        'target', target, 'route', route, 'note', p_note, 'amount', c.amount, 'currency', c.currency)));
END $$;
