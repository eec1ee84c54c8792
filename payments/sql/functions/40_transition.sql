-- Ten characters that cannot be misread. Multiplying by an odd number permutes the counter, so
-- receipts are unique and do not show how many payments there have been.
CREATE OR REPLACE FUNCTION new_receipt() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    alphabet CONSTANT text := '23456789ABCDEFGHJKLMNPQRSTUVWXYZ';
    n bigint := (nextval('receipt_numbers')::numeric * 695842031579331) % 1125899906842624;
    receipt text := '';
BEGIN
    n := n # (n >> 25);
    FOR shift IN 0 .. 45 BY 5 LOOP
        receipt := receipt || substr(alphabet, ((n >> shift) & 31)::integer + 1, 1);
    END LOOP;
    RETURN receipt;
END $$;

-- True unless some other attempt of this request did, or may have, taken money too.
CREATE OR REPLACE FUNCTION charged_once(request text, paying_attempt text)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN NOT EXISTS (
        SELECT FROM attempts WHERE request_id = request AND operation = 'collect'
            AND status <> 'failed' AND id IS DISTINCT FROM paying_attempt);
END $$;

-- Decides one move, on rows that are already locked. It writes only PIN misses.
CREATE OR REPLACE FUNCTION judge_move(
    m move, r requests, payer accounts, wallet_balance bigint, payee_name text,
    payee_active boolean, rules jsonb, OUT ruling ruling
) LANGUAGE plpgsql AS $$
DECLARE
    at CONSTANT timestamptz := clock_timestamp();
    verdict text;
    target text;
    today date := (at AT TIME ZONE payer.time_zone)::date;
    tries_left integer;
BEGIN
    IF r.id IS NULL
        OR (m.action IN ('pay', 'claim', 'decline') AND m.actor_id IS DISTINCT FROM r.payer_id)
        OR (m.action = 'cancel' AND m.actor_id <> r.payee_id)
    THEN
        ruling := ROW(m, NULL, NULL, NULL, ROW(m.slot, m.request_id, 'not_found', false,
            NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)::outcome);
        RETURN;
    ELSIF m.action IN ('settle', 'release', 'abandon') THEN
        IF r.status <> 'processing' OR r.attempt_id IS DISTINCT FROM m.attempt_id
            OR m.fence <> (SELECT fence FROM attempts WHERE id = m.attempt_id)
        THEN
            verdict := 'stale';
        ELSIF m.action = 'settle' THEN
            target := 'paid';
        ELSE
            verdict := 'released';
            target := CASE WHEN r.cancel_requested OR NOT r.reopens THEN 'cancelled'
                WHEN r.expires_at <= at THEN 'expired' ELSE 'pending' END;
        END IF;
    ELSIF r.status = 'paid' THEN
        verdict := CASE WHEN m.operation_id = r.operation_id THEN 'paid' ELSE 'already_paid' END;
    ELSIF r.status = 'processing' THEN
        verdict := CASE WHEN m.operation_id = r.operation_id THEN 'claimed' ELSE 'processing' END;
        -- A cancel is only recorded; it applies if the attempt fails.
        target := CASE WHEN m.action = 'cancel' AND NOT r.cancel_requested THEN 'processing' END;
    ELSIF r.status <> 'pending' THEN
        verdict := r.status;
    ELSIF r.expires_at <= at THEN
        target := 'expired';
    ELSIF m.action = 'expire' THEN
        verdict := 'pending';
    ELSIF m.action = 'decline' THEN
        target := 'declined';
    ELSIF m.action = 'cancel' THEN
        target := 'cancelled';
    ELSIF NOT payer.active THEN
        verdict := 'account_frozen';
    ELSIF NOT payee_active THEN
        verdict := 'payee_unavailable';
    ELSIF m.action = 'pay' AND (wallet_balance IS NULL OR r.kind = 'topup') THEN
        verdict := 'no_wallet';
    ELSE
        -- Only a schedule, which the payer has agreed to, spends a wallet with no PIN.
        IF m.pin_proof IS NOT NULL
            OR (m.action = 'pay' AND (r.kind, m.channel) IS DISTINCT FROM ('schedule', 'schedule'))
        THEN
            SELECT * INTO verdict, tries_left FROM judge_pin(
                payer, coalesce(m.pin_proof, ''), r.id, (rules ->> 'pin_tries')::integer);
        END IF;
        verdict := coalesce(verdict, CASE
            WHEN m.action = 'pay' AND wallet_balance < r.amount THEN 'insufficient_funds'
            WHEN r.amount + CASE WHEN payer.spent_on = today THEN payer.spent ELSE 0 END
                > (rules -> 'per_day' ->> r.currency)::bigint
                AND payer.currency = r.currency THEN 'daily_limit' END);
        IF verdict IS NULL AND m.action = 'pay' THEN
            target := 'paid';
        ELSIF verdict IS NULL THEN
            verdict := 'claimed';
            target := 'processing';
            m.attempt_id := new_id('att');
            PERFORM ledger_account('clearing', m.provider, r.currency);
        END IF;
    END IF;

    ruling.move := m;
    ruling.from_status := r.status;
    ruling.to_status := target;
    ruling.today := today;
    IF target IS NOT NULL AND target <> r.status THEN
        -- A claim's channel stays with the request until its attempt ends.
        IF m.action <> 'settle' THEN
            r.channel := CASE WHEN target IN ('paid', 'processing', 'declined') THEN m.channel END;
            r.provider := CASE WHEN target = 'processing' THEN m.provider END;
            r.attempt_id := CASE WHEN target = 'processing' THEN m.attempt_id END;
        END IF;
        r.receipt := CASE WHEN target = 'paid' THEN new_receipt() END;
        r.settled_at := CASE WHEN target NOT IN ('pending', 'processing') THEN at END;
    END IF;
    ruling.outcome := ROW(m.slot, r.id, coalesce(verdict, target),
        coalesce(target <> r.status, false), coalesce(target, r.status), r.kind, r.amount,
        r.currency, payee_name, r.channel, r.provider, r.attempt_id, r.receipt, r.settled_at,
        payer.time_zone,
        CASE WHEN verdict = 'already_paid' THEN charged_once(r.id, r.attempt_id) END,
        tries_left)::outcome;
END $$;

-- Begins and ends the attempts of requests that have just moved.
CREATE OR REPLACE FUNCTION apply_to_attempts(rulings ruling[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    WITH claimed AS (
        INSERT INTO attempts
            (id, request_id, provider, amount, currency, msisdn, instrument, channel, due_at)
        SELECT (u.move).attempt_id, r.id, r.provider, r.amount, r.currency, r.msisdn,
            coalesce((u.move).instrument, '{}'), (u.move).channel,
            now() + make_interval(secs => coalesce((u.move).delay_s, 0))
        FROM unnest(rulings) u JOIN requests r ON r.id = (u.move).request_id
        WHERE u.from_status = 'pending' AND u.to_status = 'processing'
    )
    UPDATE attempts a SET finished_at = now(), category = (u.move).category, code = (u.move).code,
        receipt = coalesce((u.move).provider_receipt, a.receipt), status = CASE (u.move).action
            WHEN 'settle' THEN 'succeeded' WHEN 'release' THEN 'failed' ELSE 'abandoned' END
    FROM unnest(rulings) u
    WHERE u.from_status = 'processing' AND u.to_status <> 'processing'
        AND a.id = (u.move).attempt_id;
END $$;

-- Writes the rulings of moves that share no request and no payer. Each request changes by an
-- update conditional on its status, and nothing commits unless every one of them does.
-- Starting a statement costs more than a lone payment's rows, so the rarer ones run on demand.
CREATE OR REPLACE FUNCTION apply_rulings(rulings ruling[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    legs leg[];
    applied integer;
    expected integer;
    any_attempt boolean;
    any_unchanged boolean;
BEGIN
    WITH moved AS (
        UPDATE requests r SET status = u.to_status, channel = (u.outcome).channel,
            provider = (u.outcome).provider, attempt_id = (u.outcome).attempt_id,
            receipt = (u.outcome).receipt, settled_at = (u.outcome).settled_at,
            cancel_requested = r.cancel_requested OR u.from_status = u.to_status,
            operation_id = CASE WHEN (u.move).action IN ('settle', 'cancel') THEN r.operation_id
                ELSE (u.move).operation_id END
        FROM unnest(rulings) u
        WHERE u.to_status IS NOT NULL AND r.id = (u.move).request_id AND r.status = u.from_status
        RETURNING r.id, r.status, r.payer_id, r.payee_id, r.amount, r.fee, r.currency, r.provider,
            u.from_status, u.today, u.move AS m
    ), counted AS (
        -- A claim counts towards the day's limit at once, and a failure gives it back.
        UPDATE accounts a SET spent_on = today,
            spent = CASE WHEN a.spent_on = today THEN a.spent ELSE 0 END + CASE
                WHEN from_status = 'pending' THEN amount
                WHEN (SELECT (created_at AT TIME ZONE a.time_zone)::date FROM attempts
                    WHERE attempts.id = (m).attempt_id) = today THEN -amount
                ELSE 0 END
        FROM moved WHERE a.id = payer_id AND a.currency = moved.currency AND (
            (from_status = 'pending' AND status IN ('paid', 'processing')) OR (m).action = 'release')
    ), announced AS (
        INSERT INTO outbox (topic, subject_id, detail)
        SELECT CASE WHEN status = 'pending' THEN 'request.reopened' ELSE 'request.' || status END,
            id, CASE WHEN (m).action IN ('release', 'abandon') THEN jsonb_build_object(
                'attempt_id', (m).attempt_id, 'code', (m).code,
                'unconfirmed', (m).action = 'abandon') END
        FROM moved WHERE status <> 'processing'
    )
    SELECT (SELECT count(*) FROM moved), count(u.to_status),
        bool_or('processing' IN (u.from_status, u.to_status)), bool_or(NOT (u.outcome).changed),
        ARRAY(
            SELECT ('payment', id, side.account_id, side.amount, NULL)::leg
            FROM moved, LATERAL (VALUES
                (coalesce(ledger_account_id('clearing', provider, currency), payer_id), -amount),
                (payee_id, amount - fee),
                (ledger_account_id('fees', 'operator', currency), fee)
            ) AS side (account_id, amount)
            WHERE status = 'paid' AND side.amount <> 0)
    INTO applied, expected, any_attempt, any_unchanged, legs FROM unnest(rulings) u;
    IF applied <> expected THEN
        RAISE EXCEPTION 'a locked request changed under the transition';
    END IF;
    IF any_attempt THEN
        PERFORM apply_to_attempts(rulings);
    END IF;
    IF any_unchanged THEN
        INSERT INTO request_answers (request_id, action, channel, verdict)
        SELECT (u.move).request_id, (u.move).action, (u.move).channel, (u.outcome).verdict
        FROM unnest(rulings) u WHERE NOT (u.outcome).changed AND u.from_status IS NOT NULL
            AND (u.move).action IN ('pay', 'claim', 'decline', 'cancel');
    END IF;
    IF legs <> '{}' THEN
        PERFORM post(legs);
    END IF;
END $$;

-- The one way that a request changes status. One outcome per move, in any order.
-- The planner settings keep every join an index look-up, however small the tables were when
-- the plans were cached.
CREATE OR REPLACE FUNCTION transition(moves move[], rules jsonb) RETURNS SETOF outcome
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off
SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off
AS $$
DECLARE
    request_ids text[];
    payer_ids text[];
    attempt_ids text[];
    one_wave boolean;
    wave move[];
    rulings ruling[];
BEGIN
    WITH locked AS MATERIALIZED (
        SELECT id, payer_id, attempt_id, status FROM requests
        WHERE id = ANY (ARRAY(SELECT request_id FROM unnest(moves))) ORDER BY id FOR NO KEY UPDATE
    )
    SELECT array_agg(id), array_agg(payer_id) FILTER (WHERE status IN ('pending', 'processing')),
        array_agg(attempt_id) FILTER (WHERE status = 'processing'),
        count(DISTINCT coalesce(payer_id, id)) = cardinality(moves)
    INTO request_ids, payer_ids, attempt_ids, one_wave FROM locked;
    IF attempt_ids IS NOT NULL THEN
        PERFORM FROM attempts WHERE id = ANY (attempt_ids) ORDER BY id FOR NO KEY UPDATE;
    END IF;
    -- Whoever debits a wallet holds its owner's row, so a balance read below can only grow. That
    -- leaves the ledger accounts, which batches share, unlocked until the posting at the very end.
    PERFORM FROM accounts WHERE id = ANY (payer_ids) ORDER BY id FOR NO KEY UPDATE;
    -- Several waves post several times, and must still lock in one order.
    IF NOT one_wave THEN
        PERFORM lock_ledger_accounts(ARRAY(
            SELECT unnest(ARRAY[payer_id, payee_id,
                ledger_account_id('clearing', provider, currency),
                CASE WHEN fee > 0 THEN ledger_account_id('fees', 'operator', currency) END])
            FROM requests WHERE id = ANY (request_ids) AND status IN ('pending', 'processing')))
        WHERE EXISTS (SELECT FROM unnest(moves) WHERE action IN ('pay', 'settle'));
    END IF;

    -- A wave holds each payer's earliest move, so a later one sees what the earlier did.
    WHILE moves <> '{}' LOOP
        IF one_wave THEN
            wave := moves;
            moves := '{}';
        ELSE
            SELECT array_agg(m) FILTER (WHERE turn = 1), array_agg(m) FILTER (WHERE turn > 1)
            INTO wave, moves FROM (
                SELECT m, row_number() OVER (
                    PARTITION BY coalesce(
                        (SELECT payer_id FROM requests WHERE id = m.request_id), m.request_id)
                    ORDER BY m.slot) AS turn
                FROM unnest(moves) m
            ) AS queued;
        END IF;
        -- What a payer owes after a reversal is not theirs to spend.
        SELECT array_agg(judge_move(m, r, payer, wallet.balance + coalesce(debt.balance, 0),
            payee.display_name, payee.active, rules))
        INTO rulings FROM unnest(wave) m
        LEFT JOIN requests r ON r.id = m.request_id
        LEFT JOIN accounts payer ON payer.id = r.payer_id
        LEFT JOIN accounts payee ON payee.id = r.payee_id
        LEFT JOIN ledger_accounts wallet ON wallet.id = r.payer_id AND wallet.currency = r.currency
        LEFT JOIN ledger_accounts debt
            ON debt.id = ledger_account_id('receivable', r.payer_id, r.currency) COLLATE "C";
        PERFORM apply_rulings(rulings);
        RETURN QUERY SELECT (u.outcome).* FROM unnest(rulings) u;
    END LOOP;
END $$;
