-- invariant: Each reserve holds exactly what is on its way out
SELECT format('%s holds %s for %s pending', id, coalesce(balance, 0), coalesce(total, 0))
FROM (SELECT id, balance FROM ledger_accounts WHERE kind = 'reserve') held FULL JOIN (
    SELECT 'reserve:' || provider || ':' || currency AS id, sum(amount) AS total
    FROM disbursements WHERE status = 'pending' GROUP BY 1
) pending USING (id) WHERE coalesce(balance, 0) <> coalesce(total, 0);

-- invariant: Each suspense account holds exactly what its open cases say
SELECT format('%s holds %s for cases of %s', id, coalesce(balance, 0), coalesce(total, 0))
FROM (SELECT id, balance FROM ledger_accounts WHERE kind = 'suspense') held FULL JOIN (
    SELECT 'suspense:' || provider || ':' || currency AS id, sum(amount) AS total
    FROM cases WHERE held AND resolved_at IS NULL GROUP BY 1
) waiting USING (id) WHERE coalesce(balance, 0) <> coalesce(total, 0);

-- invariant: Refunds add up to what their payment shows, and never to more than it
SELECT format('%s shows %s refunded of %s, with refunds of %s', r.id, r.refunded, r.amount,
    coalesce(d.refunds, 0))
FROM requests r LEFT JOIN (
    SELECT request_id, sum(amount) AS total, sum(amount) FILTER (WHERE kind = 'refund') AS refunds
    FROM disbursements WHERE kind IN ('refund', 'reversal') AND status <> 'failed' GROUP BY 1
) d ON d.request_id = r.id
WHERE r.refunded <> least(r.amount, coalesce(d.total, 0)) OR d.refunds > r.amount
    OR (r.refunded > 0 AND r.status <> 'paid');

-- invariant: Money going out stands as its attempt does
SELECT format('%s is %s and its attempt %s', coalesce(d.id, a.id), coalesce(d.status, 'missing'),
    coalesce(a.status, 'missing'))
FROM (SELECT * FROM disbursements WHERE attempt_id IS NOT NULL) d
FULL JOIN (SELECT * FROM attempts WHERE operation <> 'collect') a ON a.id = d.attempt_id
WHERE d.status IS DISTINCT FROM CASE
    WHEN EXISTS (SELECT FROM cases WHERE attempt_id = a.id AND kind = 'late_payout') THEN 'failed'
    WHEN a.status IN ('succeeded', 'failed') THEN a.status ELSE 'pending' END;

-- invariant: Money going out has left its account unless it failed
SELECT format('%s is %s and took %s', d.id, d.status, coalesce(-sum(e.amount), 0))
FROM disbursements d LEFT JOIN postings p ON p.subject_id = d.id
LEFT JOIN entries e ON e.posting_id = p.id
    AND e.account_id IN (d.account_id, 'receivable:' || d.account_id || ':' || d.currency)
GROUP BY d.id HAVING coalesce(-sum(e.amount), 0)
    <> CASE WHEN d.status = 'failed' THEN 0 ELSE d.amount - d.fee END;

-- invariant: Money collected has paid its request or gone to suspense
SELECT a.id FROM attempts a JOIN requests r ON r.id = a.request_id
WHERE a.operation = 'collect' AND a.status = 'succeeded'
    AND (r.status = 'paid' AND r.attempt_id = a.id) IS NOT TRUE
    AND NOT EXISTS (SELECT FROM cases WHERE attempt_id = a.id AND held
        AND (line_id IS NULL OR kind = 'missing_here'));

-- invariant: Every live attempt is due for a worker
SELECT id FROM attempts WHERE status IN ('queued', 'sent', 'pending', 'unknown') AND due_at IS NULL;
