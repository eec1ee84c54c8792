-- Volatile, so that it sees a row written earlier in the same statement.
CREATE OR REPLACE FUNCTION disbursement(p_id text) RETURNS disbursement_details
LANGUAGE plpgsql VOLATILE SET enable_seqscan = off AS $$
BEGIN
    RETURN (SELECT d FROM disbursement_details d WHERE id = p_id);
END $$;

-- The transition reads a wallet under its owner's lock alone, so every other debit takes it too.
CREATE OR REPLACE FUNCTION lock_for_debit(owner text, ledger_ids text[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM accounts WHERE id = owner FOR NO KEY UPDATE;
    PERFORM lock_ledger_accounts(ledger_ids || owner);
END $$;

-- Moves the money of a new disbursement into reserve and queues its attempt, or, with no
-- provider, straight into `wallet`.
CREATE OR REPLACE FUNCTION start_disbursement(
    d disbursements, wallet text, p_original text, p_instrument jsonb
) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    fees CONSTANT text := CASE WHEN d.fee > 0 THEN ledger_account('fees', 'operator', d.currency) END;
    target CONSTANT text := CASE WHEN d.provider IS NULL THEN wallet
        ELSE ledger_account('reserve', d.provider, d.currency) END;
    debt CONSTANT text := ledger_account_id('receivable', d.account_id, d.currency);
BEGIN
    d.id := new_id(CASE WHEN d.kind = 'payout' THEN 'out' ELSE 'ref' END);
    d.created_at := now();
    IF d.provider IS NULL THEN
        d.status := 'succeeded';
        d.finished_at := now();
        PERFORM announce(d.kind || '.succeeded', d.id);
    ELSE
        d.status := 'pending';
        INSERT INTO attempts
            (operation, request_id, original_id, provider, amount, currency, msisdn, instrument)
        VALUES (CASE WHEN p_original IS NULL THEN 'payout' ELSE 'refund' END, d.request_id,
            p_original, d.provider, d.amount, d.currency, coalesce(d.msisdn, ''),
            coalesce(p_instrument, '{}'))
        RETURNING id INTO d.attempt_id;
    END IF;
    INSERT INTO disbursements SELECT d.*;
    PERFORM lock_for_debit(d.account_id, ARRAY[fees, target, debt]);
    -- What an account owes after a reversal cannot leave it.
    IF d.amount - d.fee > (
        SELECT coalesce(sum(balance), 0) FROM ledger_accounts WHERE id IN (d.account_id, debt)
    ) THEN
        PERFORM refuse('ActionRequired', 'insufficient_funds',
            format('The balance does not cover this %s.', d.kind));
    END IF;
    PERFORM post(ARRAY[
        (d.kind, d.id, d.account_id, d.fee - d.amount, NULL)::leg,
        (d.kind, d.id, fees, -d.fee, NULL)::leg,
        (d.kind, d.id, target, d.amount, NULL)::leg]);
    RETURN d.id;
END $$;

-- Refunds under way count. Only a reversal can take the sum past the payment.
CREATE OR REPLACE FUNCTION recount_refunded(p_request text) RETURNS void LANGUAGE sql AS $$
    UPDATE requests SET refunded = least(amount, (
        SELECT coalesce(sum(d.amount), 0) FROM disbursements d
        WHERE d.request_id = p_request AND d.kind IN ('refund', 'reversal') AND d.status <> 'failed'
    )) WHERE id = p_request
$$;

-- Posts or releases the reserve of an attempt that has just ended.
CREATE OR REPLACE FUNCTION end_disbursement(p_attempt text, succeeded boolean) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    d disbursements;
    reserve text;
BEGIN
    UPDATE disbursements SET finished_at = now(),
        status = CASE WHEN succeeded THEN 'succeeded' ELSE 'failed' END
    WHERE attempt_id = p_attempt AND status = 'pending' RETURNING * INTO STRICT d;
    reserve := ledger_account_id('reserve', d.provider, d.currency);
    PERFORM announce(d.kind || '.' || d.status, d.id);
    IF succeeded THEN
        PERFORM move_money(d.kind || '_sent', d.id, reserve,
            ledger_account('clearing', d.provider, d.currency), d.amount);
        RETURN;
    ELSIF d.kind = 'refund' THEN
        PERFORM recount_refunded(d.request_id);
    ELSIF d.kind = 'payout' THEN
        UPDATE accounts SET spent = greatest(spent - d.amount, 0)
        WHERE id = d.account_id AND spent_on = (d.created_at AT TIME ZONE time_zone)::date;
    ELSE
        UPDATE cases SET resolution = NULL, resolved_by = NULL, resolved_at = NULL,
            detail = 'The provider refused to send this money back.'
        WHERE id = d.case_id;
    END IF;
    PERFORM post(ARRAY[
        (d.kind || '_released', d.id, reserve, -d.amount, NULL)::leg,
        (d.kind || '_released', d.id, ledger_account_id('fees', 'operator', d.currency), d.fee, NULL)::leg,
        (d.kind || '_released', d.id, d.account_id, d.amount - d.fee, NULL)::leg]);
END $$;

-- A null amount is all that is left. `obstacle` is why the provider cannot make this refund; it
-- is raised here so that a repeat under the same key still gets its first answer.
CREATE OR REPLACE FUNCTION start_refund(p_payee text, p_request text, p_amount bigint, obstacle jsonb)
RETURNS text LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    r requests;
    d disbursements;
    refund_id text;
BEGIN
    SELECT * INTO STRICT r FROM requests WHERE id = p_request AND payee_id = p_payee
    FOR NO KEY UPDATE;
    d.amount := coalesce(p_amount, r.amount - r.refunded);
    IF r.status <> 'paid' OR r.kind = 'topup' THEN
        PERFORM refuse('Conflict', 'not_paid', 'Only a payment that has been made can be refunded.');
    ELSIF r.refunded = r.amount THEN
        PERFORM refuse('Conflict', 'already_refunded', 'The whole payment is already refunded.');
    ELSIF d.amount > r.amount - r.refunded THEN
        PERFORM refuse('Invalid', 'refund_exceeds_payment',
            'The amount is more than is left of the payment after earlier refunds.');
    ELSIF obstacle IS NOT NULL THEN
        PERFORM refuse('Invalid', obstacle ->> 0, obstacle ->> 1);
    END IF;
    -- The fee goes back in proportion, so that a full refund undoes the payment exactly.
    SELECT least(d.amount, greatest(0,
        div(r.fee::numeric * (r.refunded + d.amount), r.amount) - coalesce(sum(fee), 0)))
    INTO d.fee FROM disbursements WHERE request_id = r.id AND status <> 'failed';
    d.kind := 'refund';
    d.account_id := r.payee_id;
    d.request_id := r.id;
    d.currency := r.currency;
    d.provider := r.provider;
    d.msisdn := coalesce((SELECT msisdn FROM attempts WHERE id = r.attempt_id), r.msisdn);
    refund_id := start_disbursement(
        d, CASE WHEN r.provider IS NULL THEN r.payer_id END, r.attempt_id, NULL);
    PERFORM recount_refunded(r.id);
    RETURN refund_id;
END $$;

CREATE OR REPLACE FUNCTION start_payout(
    p_account text, p_amount bigint, p_provider text, p_msisdn text, instrument jsonb,
    obstacle jsonb, rules jsonb
) RETURNS text LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    account accounts;
    d disbursements;
BEGIN
    UPDATE accounts SET spent_on = (now() AT TIME ZONE time_zone)::date, spent = p_amount
        + CASE WHEN spent_on = (now() AT TIME ZONE time_zone)::date THEN spent ELSE 0 END
    WHERE id = p_account RETURNING * INTO STRICT account;
    IF NOT account.active THEN
        PERFORM refuse('Forbidden', 'account_frozen', 'This account is frozen or suspended.');
    ELSIF account.kind = 'person' AND account.msisdn IS DISTINCT FROM p_msisdn THEN
        PERFORM refuse('Forbidden', 'number_detached', 'The number has a new owner.');
    ELSIF obstacle IS NOT NULL THEN
        PERFORM refuse('Invalid', obstacle ->> 0, obstacle ->> 1);
    ELSIF account.spent > (rules -> 'per_day' ->> account.currency)::bigint THEN
        PERFORM refuse('ActionRequired', 'daily_limit', 'This would pass the limit for one day.');
    END IF;
    d.kind := 'payout';
    d.account_id := p_account;
    d.amount := p_amount;
    d.fee := 0;
    d.currency := account.currency;
    d.provider := p_provider;
    d.msisdn := p_msisdn;
    RETURN start_disbursement(d, NULL, NULL, instrument);
END $$;

-- Takes money from an account that cannot refuse. What its balance lacks, it owes.
CREATE OR REPLACE FUNCTION force_debit(
    p_kind text, subject text, p_account text, target text, p_amount bigint, memo text
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    debt CONSTANT text := ledger_account(
        'receivable', p_account, (SELECT currency FROM ledger_accounts WHERE id = p_account));
    covered bigint;
BEGIN
    PERFORM lock_for_debit(p_account, ARRAY[debt, target]);
    SELECT least(balance, p_amount) INTO covered FROM ledger_accounts WHERE id = p_account;
    PERFORM post(ARRAY[
        (p_kind, subject, p_account, -covered, memo)::leg,
        (p_kind, subject, debt, covered - p_amount, memo)::leg,
        (p_kind, subject, target, p_amount, memo)::leg]);
END $$;

-- Pays a debt out of whatever has since come in to the debtor's account.
CREATE OR REPLACE FUNCTION recover_debt(debt text, debtor text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM lock_for_debit(debtor, ARRAY[debt]);
    PERFORM move_money('recovery', new_id('rec'), debtor, debt, least(
        (SELECT balance FROM ledger_accounts WHERE id = debtor),
        (SELECT -balance FROM ledger_accounts WHERE id = debt)));
END $$;
