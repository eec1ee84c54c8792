-- One move of the transition, inside the caller's transaction. Returns its verdict.
CREATE OR REPLACE FUNCTION make_move(fields jsonb, rules jsonb) RETURNS text LANGUAGE sql AS $$
    SELECT verdict FROM transition(
        ARRAY[jsonb_populate_record(NULL::move, fields || '{"slot": 1}')], rules)
$$;

CREATE OR REPLACE FUNCTION move_money(
    kind text, subject text, source text, target text, amount bigint, memo text DEFAULT NULL
) RETURNS void LANGUAGE sql AS $$
    SELECT post(ARRAY[
        (kind, subject, source, -amount, memo)::leg, (kind, subject, target, amount, memo)::leg])
$$;

-- Opens a case unless it has been opened before. A held amount is booked to suspense.
CREATE OR REPLACE FUNCTION open_case(
    p_kind text, p_provider text, p_amount bigint, p_currency text, p_held boolean,
    p_attempt text, p_line bigint, p_detail text
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    opened text;
BEGIN
    INSERT INTO cases (kind, provider, amount, currency, held, attempt_id, line_id, detail)
    VALUES (p_kind, p_provider, p_amount, p_currency, p_held, p_attempt, p_line, p_detail)
    ON CONFLICT ON CONSTRAINT opened_once DO NOTHING RETURNING id INTO opened;
    IF opened IS NOT NULL AND p_held THEN
        PERFORM move_money('suspense', opened, ledger_account('clearing', p_provider, p_currency),
            ledger_account('suspense', p_provider, p_currency), p_amount);
    END IF;
END $$;

-- Positive into our account at the provider, as on its statement.
CREATE OR REPLACE FUNCTION signed_amount(a attempts) RETURNS bigint LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN a.operation = 'collect' THEN a.amount ELSE -a.amount END
$$;

-- Ends a live attempt that the caller has locked. `action` is settle, release or abandon.
CREATE OR REPLACE FUNCTION end_attempt(
    a attempts, action text, p_category text, p_code text, rules jsonb
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF a.operation <> 'collect' THEN
        UPDATE attempts SET category = p_category, code = p_code, finished_at = now(),
            status = CASE WHEN action = 'settle' THEN 'succeeded' ELSE 'failed' END
        WHERE id = a.id;
        PERFORM end_disbursement(a.id, action = 'settle');
    ELSIF make_move(jsonb_build_object('request_id', a.request_id, 'action', action,
        'attempt_id', a.id, 'fence', a.fence, 'category', p_category, 'code', p_code), rules
    ) NOT IN ('paid', 'released') THEN
        RAISE EXCEPTION 'the live attempt % does not hold its request', a.id;
    END IF;
    UPDATE cases SET resolution = 'settled', resolved_by = 'provider', resolved_at = now()
    WHERE attempt_id = a.id AND kind = 'unknown_outcome' AND resolved_at IS NULL;
END $$;

-- Takes an ended attempt from the workers, unless a callback is yet to be checked.
CREATE OR REPLACE FUNCTION retire_attempt(p_id text, watch boolean) RETURNS void LANGUAGE sql AS $$
    UPDATE attempts SET fence = fence + 1, leased = false, next_action = NULL, watched = watch,
        polls = 0, due_at = CASE WHEN nudged OR watch THEN now() END
    WHERE id = p_id
$$;

-- Pays a pending request with money that the provider already has: that of an ended attempt, or
-- else of a new one. Returns the attempt's id, or null if the request cannot take the money.
CREATE OR REPLACE FUNCTION pay_with_arrived_money(
    p_request text, p_provider text, ended_id text, rules jsonb
) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    r requests;
    claim_id text;
BEGIN
    SELECT * INTO r FROM requests WHERE id = p_request FOR NO KEY UPDATE;
    IF r.status <> 'pending' OR make_move(jsonb_build_object(
        'request_id', r.id, 'action', 'claim', 'actor_id', r.payer_id, 'provider', p_provider,
        'channel', coalesce((SELECT channel FROM attempts WHERE id = ended_id), 'ussd')), rules
    ) <> 'claimed' THEN
        RETURN NULL;
    END IF;
    SELECT attempt_id INTO claim_id FROM requests WHERE id = r.id;
    IF ended_id IS NOT NULL THEN
        -- The claim passes to the attempt that the provider knows, which a refund must name.
        DELETE FROM attempts WHERE id = claim_id;
        UPDATE attempts SET status = 'unknown' WHERE id = ended_id;
        UPDATE requests SET attempt_id = ended_id WHERE id = r.id RETURNING attempt_id INTO claim_id;
    END IF;
    PERFORM end_attempt(lock_attempt(claim_id), 'settle', NULL, NULL, rules);
    PERFORM retire_attempt(claim_id, false);
    RETURN claim_id;
END $$;

-- Books money that moved for a locked attempt, in whatever state that is found.
CREATE OR REPLACE FUNCTION book_success(a attempts, moved bigint, moved_in text, rules jsonb)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    as_asked CONSTANT boolean := (moved, moved_in) = (a.amount, a.currency);
    differs CONSTANT text := 'The provider moved another sum than was asked for.';
BEGIN
    IF a.operation <> 'collect' AND is_live(a.status) THEN
        PERFORM end_attempt(a, 'settle', NULL, NULL, rules);
        IF NOT as_asked THEN
            PERFORM open_case('wrong_amount', a.provider,
                CASE WHEN moved_in = a.currency THEN a.amount ELSE 0 END - moved, moved_in, false,
                a.id, NULL, differs);
        END IF;
    ELSIF a.operation <> 'collect' THEN
        PERFORM open_case('late_payout', a.provider, -moved, moved_in, false, a.id, NULL,
            'The provider sent this money after its reserve had been released.');
    ELSIF NOT as_asked THEN
        IF is_live(a.status) THEN
            PERFORM end_attempt(a, 'abandon', 'invalid', 'unconfirmed', rules);
        END IF;
        PERFORM open_case('wrong_amount', a.provider, moved, moved_in, true, a.id, NULL, differs);
    ELSIF is_live(a.status) THEN
        PERFORM end_attempt(a, 'settle', NULL, NULL, rules);
    ELSE
        -- An abandoned claim still counts towards the day's limit, and is about to be made again.
        UPDATE accounts SET spent = greatest(spent - a.amount, 0)
        WHERE a.status = 'abandoned' AND currency = a.currency
            AND id = (SELECT payer_id FROM requests WHERE id = a.request_id)
            AND spent_on = (a.created_at AT TIME ZONE time_zone)::date;
        IF pay_with_arrived_money(a.request_id, a.provider, a.id, rules) IS NULL THEN
            PERFORM open_case('late_money', a.provider, moved, moved_in, true, a.id, NULL,
                'The money arrived when its request could no longer take it.');
        END IF;
    END IF;
    -- From here on the attempt records what moved, not what was asked for.
    UPDATE attempts SET status = 'succeeded', amount = moved, currency = moved_in,
        finished_at = now()
    WHERE id = a.id;
END $$;

-- The operator may have placed this money already, from its line on a statement. The attempt then
-- joins that case, and pays nothing a second time.
CREATE OR REPLACE FUNCTION join_placed_line(a attempts, p_receipt text, rules jsonb)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    UPDATE cases SET attempt_id = a.id
    WHERE a.operation = 'collect' AND kind = 'missing_here'
        AND resolution NOT IN ('dismiss', 'attempt') AND line_id = (
        SELECT id FROM statement_lines WHERE receipt = p_receipt AND provider = a.provider
            AND NOT is_fee AND amount = a.amount);
    IF NOT FOUND THEN
        RETURN false;
    ELSIF is_live(a.status) THEN
        PERFORM end_attempt(a, 'abandon', 'unknown', 'unconfirmed', rules);
    END IF;
    UPDATE attempts SET status = 'succeeded', finished_at = now() WHERE id = a.id;
    RETURN true;
END $$;

-- A success is true whoever learns of it, so it needs no lease. False if the report is about
-- another attempt.
CREATE OR REPLACE FUNCTION attempt_succeeded(p_id text, report jsonb, rules jsonb)
RETURNS boolean LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    a attempts := lock_attempt(p_id);
BEGIN
    IF NOT learn(a, report) THEN
        RETURN false;
    END IF;
    IF a.status <> 'succeeded' THEN
        IF NOT join_placed_line(a, coalesce(report ->> 'receipt', a.receipt), rules) THEN
            PERFORM book_success(a, coalesce((report ->> 'amount')::bigint, a.amount),
                coalesce(report ->> 'currency', a.currency), rules);
        END IF;
    END IF;
    PERFORM retire_attempt(p_id, false);
    RETURN true;
END $$;

-- A definite failure, which only the holder of the lease may declare. False as above.
CREATE OR REPLACE FUNCTION attempt_failed(p_id text, p_fence integer, report jsonb, rules jsonb)
RETURNS boolean LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    a attempts := lock_attempt(p_id);
BEGIN
    IF a.fence <> p_fence THEN
        RETURN true;
    ELSIF NOT learn(a, report) THEN
        RETURN false;
    ELSIF is_live(a.status) THEN
        PERFORM end_attempt(a, 'release', report ->> 'category', report ->> 'code', rules);
    ELSIF a.status = 'abandoned' THEN
        UPDATE attempts SET status = 'failed', category = report ->> 'category',
            code = report ->> 'code'
        WHERE id = p_id;
    END IF;
    PERFORM retire_attempt(p_id, false);
    RETURN true;
END $$;

-- The attempt goes to the operator's queue, and the provider is still asked about it.
CREATE OR REPLACE FUNCTION escalate_attempt(p_id text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    a attempts;
BEGIN
    UPDATE attempts SET escalated = true,
        status = CASE WHEN status = 'pending' THEN 'unknown' ELSE status END
    WHERE id = p_id AND is_live(status) RETURNING * INTO a;
    IF FOUND THEN
        PERFORM open_case('unknown_outcome', a.provider, signed_amount(a), a.currency, false, a.id,
            NULL, CASE WHEN a.status = 'queued' THEN 'It is still waiting to be sent.'
                ELSE concat('The provider has given no final status. ', a.detail) END);
    END IF;
END $$;
