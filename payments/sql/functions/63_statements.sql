-- Keeps a batch of a statement's lines. `counted` is false for a paged list, whose pages may
-- overlap; in a file, a line that comes twice is a break.
CREATE OR REPLACE FUNCTION add_lines(p_run bigint, p_provider text, lines jsonb, counted boolean)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    l statement_lines;
BEGIN
    FOR l IN
        WITH saved AS (
            INSERT INTO statement_lines AS kept (provider, receipt, is_fee, amount, currency, kind,
                at, key, reference, provider_ref, msisdn, reference_msisdn, run_id, listed)
            SELECT DISTINCT ON (receipt, kind = 'fee', amount)
                p_provider, receipt, kind = 'fee', amount, currency, kind, at, key, reference,
                provider_ref, msisdn, reference_msisdn, p_run,
                count(*) OVER (PARTITION BY receipt, kind = 'fee', amount)
            FROM jsonb_populate_recordset(NULL::statement_lines, lines)
            ORDER BY receipt, kind = 'fee', amount
            ON CONFLICT (receipt, provider, is_fee, amount) DO UPDATE SET run_id = p_run,
                listed = excluded.listed + CASE WHEN kept.run_id = p_run THEN kept.listed ELSE 0 END
            RETURNING *
        )
        SELECT * FROM saved WHERE counted AND listed > 1
    LOOP
        PERFORM open_case('duplicate', p_provider, l.amount, l.currency, false, NULL, l.id,
            'The statement lists this line more than once; it is booked once.');
    END LOOP;
END $$;

-- Whether the operator has booked this line already, under its receipt.
CREATE OR REPLACE FUNCTION booked_by_hand(l statement_lines) RETURNS boolean
LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
BEGIN
    RETURN -l.amount IN (
        SELECT (SELECT amount FROM entries WHERE posting_id = p.id
            AND account_id = ledger_account_id('clearing', l.provider, l.currency))
        FROM postings p WHERE subject_id = l.provider || ':' || l.receipt) IS TRUE;
END $$;

-- The bulk of a statement, a batch at a time: fees, and payments that agree with our books.
CREATE OR REPLACE FUNCTION match_plain_lines(ids bigint[]) RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off AS $$
DECLARE
    legs leg[];
BEGIN
    PERFORM FROM statement_lines WHERE id = ANY (ids) ORDER BY id FOR NO KEY UPDATE;
    -- Subqueries, not joins: the table has just grown, so the planner's figures are stale.
    WITH agreeing AS MATERIALIZED (
        SELECT l.id, CASE WHEN l.state = 'new' AND NOT l.is_fee THEN (
            SELECT min(a.id) FROM (SELECT * FROM attempts WHERE receipt = l.receipt OFFSET 0) a
            WHERE (a.provider, a.status, signed_amount(a::attempts), a.currency)
                    = (l.provider, 'succeeded', l.amount, l.currency)
                AND (SELECT id FROM statement_lines WHERE attempt_id = a.id) IS NULL
                AND (SELECT count(*) FROM cases WHERE attempt_id = a.id) = 0
        ) END AS attempt_id FROM statement_lines l WHERE l.id = ANY (ids)
    )
    UPDATE statement_lines l SET state = 'done', attempt_id = agreeing.attempt_id FROM agreeing
    WHERE l.id = agreeing.id AND agreeing.attempt_id IS NOT NULL;
    WITH fees AS (
        UPDATE statement_lines l SET state = 'done' WHERE id = ANY (ids) AND state = 'new' AND is_fee
        RETURNING l.*, booked_by_hand(l) AS booked
    )
    SELECT array_agg(('provider_fee', 'line:' || id, ledger_account(side.kind, provider, currency),
        side.amount, receipt)::leg)
    INTO legs FROM fees,
        LATERAL (VALUES ('provider_fees', amount), ('clearing', -amount)) AS side (kind, amount)
    WHERE NOT booked;
    IF legs IS NOT NULL THEN
        PERFORM post(legs);
    END IF;
END $$;

-- The attempt that a line is about, by the strongest evidence first.
CREATE OR REPLACE FUNCTION attempt_of_line(l statement_lines) RETURNS text
LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
DECLARE
    operations CONSTANT text[] :=
        CASE WHEN l.amount > 0 THEN '{collect}' ELSE '{refund,payout}' END::text[];
    named_key CONSTANT uuid := substring(lower(coalesce(l.key, l.reference))
        FROM '^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$');
BEGIN
    RETURN coalesce(
        (SELECT id FROM attempts
            WHERE (receipt = l.receipt OR key = named_key OR provider_ref = l.provider_ref)
                AND provider = l.provider AND operation = ANY (operations)
            ORDER BY receipt = l.receipt DESC NULLS LAST LIMIT 1),
        -- A prompt shows its reference, so a payer may also use it for a payment of their own.
        (SELECT id FROM attempts a WHERE reference = upper(l.reference) AND provider = l.provider
            AND operation = ANY (operations)
            AND (status = 'succeeded' OR (signed_amount(a), currency) = (l.amount, l.currency))),
        -- A till's payments carry no reference, and a lost callback leaves no receipt.
        (SELECT min(id) FROM attempts a
            WHERE l.reference IS NULL AND provider = l.provider AND msisdn = l.msisdn
                AND finished_at BETWEEN l.at - interval '5 minutes' AND l.at + interval '1 hour'
                AND created_at < l.at + interval '5 minutes' AND status = 'succeeded'
                AND receipt IS NULL AND (signed_amount(a), currency) = (l.amount, l.currency)
            HAVING count(*) = 1));
END $$;

-- Ties a locked line to an attempt, which it may settle, and closes the breaks that it explains.
CREATE OR REPLACE FUNCTION attach_line(l statement_lines, p_attempt text, actor text, rules jsonb)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    a attempts;
    c cases;
BEGIN
    IF NOT attempt_succeeded(p_attempt, jsonb_build_object('state', 'succeeded',
        'receipt', l.receipt, 'amount', abs(l.amount), 'currency', l.currency), rules
    ) THEN
        RETURN false;
    END IF;
    UPDATE statement_lines SET state = 'done', attempt_id = p_attempt WHERE id = l.id;
    SELECT * INTO a FROM attempts WHERE id = p_attempt;
    IF EXISTS (
        SELECT FROM cases WHERE attempt_id = a.id AND kind = 'missing_there'
            AND resolution <> 'dismiss'
    ) THEN
        PERFORM open_case('wrong_amount', l.provider, l.amount, l.currency, false, a.id, l.id,
            'This payment was taken off our books as missing, and the provider now lists it.');
    ELSIF (signed_amount(a), a.currency) <> (l.amount, l.currency) THEN
        PERFORM open_case('wrong_amount', l.provider,
            l.amount - CASE WHEN a.currency = l.currency THEN signed_amount(a) ELSE 0 END,
            l.currency, false, a.id, l.id, 'The statement and our books differ by this amount.');
    END IF;
    FOR c IN
        UPDATE cases SET resolution = 'attempt', resolved_by = actor, resolved_at = now()
        WHERE resolved_at IS NULL AND ((attempt_id = a.id AND kind = 'missing_there')
            OR (line_id = l.id AND (kind = 'missing_here' OR (kind = 'duplicate' AND held))))
        RETURNING *
    LOOP
        PERFORM unhold(c);
    END LOOP;
    RETURN true;
END $$;

-- Pays a pending request with a line's money. False if the request cannot take it.
CREATE OR REPLACE FUNCTION pay_with_line(p_request text, l statement_lines, rules jsonb)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    paying CONSTANT text := pay_with_arrived_money(p_request, l.provider, NULL, rules);
BEGIN
    IF paying IS NULL THEN
        RETURN false;
    END IF;
    -- A refund goes to whoever paid.
    UPDATE attempts SET receipt = l.receipt, msisdn = coalesce(l.msisdn, msisdn) WHERE id = paying;
    UPDATE statement_lines SET state = 'done', attempt_id = paying WHERE id = l.id;
    RETURN true;
END $$;

-- Requests of other parties that a line may have been meant for, though they no longer wait.
-- References such as TERM1 are shared, and a statement is read long after its payments.
CREATE OR REPLACE FUNCTION closed_rivals(l statement_lines, p_request text, p_account text)
RETURNS text[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    fitting CONSTANT requests := (SELECT r FROM requests r WHERE id = p_request);
BEGIN
    IF fitting.msisdn = l.msisdn OR fitting.id = lower(l.reference) THEN
        RETURN '{}';
    END IF;
    RETURN ARRAY(
        SELECT id FROM requests WHERE reference = ANY (ARRAY[fitting.reference, l.reference,
                upper(l.reference), lower(l.reference), initcap(l.reference)])
            AND status <> 'pending' AND (amount, currency) = (l.amount, l.currency)
            AND created_at <= l.at + interval '5 minutes'
            AND coalesce(settled_at, now()) > l.at - interval '7 days'
            AND (payee_id, msisdn) IS DISTINCT FROM (fitting.payee_id, fitting.msisdn)
            AND (p_account IN (payer_id, payee_id)) IS NOT TRUE
        LIMIT 5);
END $$;

-- Places a payment made straight to the provider, if its reference fits exactly one pending
-- request or account. Returns null, or why it cannot be placed.
CREATE OR REPLACE FUNCTION place_direct_payment(l statement_lines, wallets boolean, rules jsonb)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    -- A payment cannot have been meant for something made after it.
    made_by CONSTANT timestamptz := l.at + interval '5 minutes';
    request_ids text[];
    account_ids text[];
    payee accounts;
BEGIN
    SELECT coalesce(array_agg(id) FILTER (WHERE msisdn = l.msisdn), array_agg(id), '{}')
    INTO request_ids FROM requests
    WHERE (id = lower(l.reference) OR (status = 'pending' AND upper(reference) = upper(l.reference)))
        AND status = 'pending' AND (amount, currency) = (l.amount, l.currency)
        AND created_at <= made_by;
    account_ids := ARRAY(
        SELECT id FROM accounts WHERE (
            msisdn = l.reference_msisdn
            OR member_number = ANY (ARRAY[l.reference, upper(l.reference), lower(l.reference)])
            OR id = (SELECT id FROM merchants WHERE till = l.reference)
        ) AND registered_at <= made_by AND (wallets OR kind = 'merchant'));
    IF request_ids || account_ids = '{}' THEN
        RETURN 'Its reference fits no account, and no pending request of this amount.';
    ELSIF cardinality(request_ids || account_ids) = 1 THEN
        request_ids := request_ids || closed_rivals(l, request_ids[1], account_ids[1]);
    END IF;
    IF cardinality(request_ids || account_ids) > 1 THEN
        RETURN format('Its reference fits several: %s.',
            array_to_string((account_ids || request_ids)[:5], ', '));
    END IF;
    SELECT * INTO payee FROM accounts WHERE id = account_ids[1];
    IF payee.kind = 'merchant' AND l.msisdn IS NULL THEN
        RETURN format('It names the till of %s, but not who paid.', payee.id);
    END IF;
    BEGIN
        IF payee.id IS NOT NULL THEN
            SELECT ARRAY[id] INTO request_ids FROM create_request(jsonb_build_object(
                'kind', CASE WHEN payee.kind = 'person' THEN 'topup' ELSE 'till' END,
                'payee_id', payee.id, 'msisdn', coalesce(payee.msisdn, l.msisdn),
                'anonymous', payee.msisdn IS NULL, 'amount', l.amount, 'currency', l.currency,
                'prompts', false, 'reopens', false, 'expires_in_s', 600), rules);
        END IF;
        IF NOT pay_with_line(request_ids[1], l, rules) THEN
            PERFORM refuse('Conflict', 'not_payable', 'It has expired, or a limit or freeze applies.');
        END IF;
    EXCEPTION WHEN SQLSTATE 'DP001' THEN
        RETURN format('Its reference fits %s. %s', coalesce(payee.id, request_ids[1]), SQLERRM);
    END;
    RETURN NULL;
END $$;

-- Any line that match_plain_lines left. One that already has a case is only tried against attempts.
CREATE OR REPLACE FUNCTION match_line(p_id bigint, wallets boolean, rules jsonb) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    l statement_lines;
    a attempts;
    why text := 'Our books have no such movement.';
BEGIN
    SELECT * INTO l FROM statement_lines WHERE id = p_id AND state <> 'done' FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    a := lock_attempt(attempt_of_line(l));
    IF a.id IS NOT NULL AND NOT EXISTS (SELECT FROM statement_lines WHERE attempt_id = a.id)
        AND (a.receipt IS NULL OR a.receipt = l.receipt OR a.key::text = l.key
            OR a.provider_ref = l.provider_ref)
    THEN
        IF attach_line(l, a.id, 'statement', rules) THEN
            RETURN;
        END IF;
    END IF;
    IF l.state = 'unmatched' THEN
        RETURN;
    ELSIF booked_by_hand(l) THEN
        UPDATE statement_lines SET state = 'done' WHERE id = l.id;
        RETURN;
    ELSIF EXISTS (
        SELECT FROM statement_lines WHERE receipt = l.receipt AND provider = l.provider
            AND NOT is_fee AND sign(amount) = sign(l.amount) AND id <> l.id AND state <> 'new'
    ) THEN
        UPDATE statement_lines SET state = 'done' WHERE id = l.id;
        PERFORM open_case('duplicate', l.provider, l.amount, l.currency, false, NULL, l.id,
            'This receipt is also listed with another amount; this line is not booked.');
        RETURN;
    ELSIF a.id IS NOT NULL THEN
        why := format('A second movement under the reference of attempt %s.', a.id);
    ELSIF l.kind = 'collect' AND l.amount > 0 THEN
        why := place_direct_payment(l, wallets, rules);
    ELSIF l.kind = 'reversal' THEN
        why := concat('The provider reversed a payment. ', (
            SELECT 'It is ' || min(request_id) || '.' FROM attempts WHERE provider = l.provider
                AND operation = 'collect' AND l.provider_ref IN (provider_ref, receipt)));
    END IF;
    IF why IS NOT NULL THEN
        UPDATE statement_lines SET state = 'unmatched' WHERE id = l.id;
        PERFORM open_case(CASE WHEN a.id IS NULL THEN 'missing_here' ELSE 'duplicate' END,
            l.provider, l.amount, l.currency, l.amount > 0, a.id, l.id, why);
    END IF;
END $$;

-- Only an attempt whose whole life lies in the period is sure to belong on its statement.
CREATE OR REPLACE FUNCTION find_missing_there(
    p_provider text, since timestamptz, until timestamptz, operations text[]
) RETURNS void LANGUAGE sql AS $$
    INSERT INTO cases (kind, provider, amount, currency, attempt_id, detail)
    SELECT 'missing_there', provider, -signed_amount(a), currency, id,
        format('Our books have this %s, and the statement does not.',
            replace(operation, 'collect', 'payment'))
    FROM attempts a
    WHERE provider = p_provider AND finished_at >= since AND finished_at < until
        AND created_at >= since AND status = 'succeeded' AND operation = ANY (operations)
        AND NOT EXISTS (SELECT FROM statement_lines WHERE attempt_id = a.id)
        AND NOT EXISTS (SELECT FROM cases WHERE attempt_id = a.id AND kind = 'missing_here')
    ON CONFLICT ON CONSTRAINT opened_once DO NOTHING
$$;

-- A provider's fee, a sweep to the bank or float from it. False if it was booked before.
CREATE OR REPLACE FUNCTION book_by_hand(
    p_kind text, p_provider text, p_amount bigint, p_currency text, p_reference text, actor text
) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    subject CONSTANT text := p_provider || ':' || p_reference;
    clearing CONSTANT text := ledger_account('clearing', p_provider, p_currency);
    other CONSTANT text := CASE WHEN p_kind = 'provider_fee'
        THEN ledger_account('provider_fees', p_provider, p_currency)
        ELSE ledger_account('funding', 'operator', p_currency) END;
    leaving CONSTANT bigint := CASE WHEN p_kind = 'float' THEN -p_amount ELSE p_amount END;
    earlier record;
BEGIN
    PERFORM lock_ledger_accounts(ARRAY[clearing, other]);
    SELECT e.account_id, e.amount INTO earlier FROM postings p JOIN entries e ON e.posting_id = p.id
    WHERE p.subject_id = subject AND p.kind = p_kind AND e.account_id LIKE 'clearing:%';
    IF FOUND AND (earlier.account_id, earlier.amount) = (clearing, leaving) THEN
        RETURN false;
    ELSIF FOUND THEN
        PERFORM refuse('Conflict', 'reference_reused',
            'This reference is already booked with another amount.');
    ELSIF EXISTS (
        SELECT FROM statement_lines WHERE receipt = p_reference AND provider = p_provider
            AND is_fee = (p_kind = 'provider_fee') AND state <> 'new'
    ) THEN
        PERFORM refuse('Conflict', 'on_statement',
            'A statement has already listed this receipt, so it is booked or in the queue.');
    END IF;
    PERFORM move_money(p_kind, subject, other, clearing, leaving, p_reference);
    PERFORM audit(actor, 'books.' || p_kind, p_provider,
        jsonb_build_object('amount', p_amount, 'currency', p_currency, 'reference', p_reference));
    RETURN true;
END $$;
