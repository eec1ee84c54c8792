-- Each query lists what breaks its invariant, one line of text per row.

-- invariant: Every posting balances
SELECT format('posting %s is off by %s minor units of %s', posting_id, sum(amount), a.currency)
FROM entries e LEFT JOIN ledger_accounts a ON a.id = e.account_id
GROUP BY posting_id, a.currency HAVING sum(amount) <> 0 OR a.currency IS NULL;

-- invariant: Postings and entries belong to each other
SELECT format('posting %s has no entries', id) FROM postings p
WHERE NOT EXISTS (SELECT FROM entries WHERE posting_id = p.id)
UNION ALL
SELECT format('an entry of %s has no posting %s', account_id, posting_id) FROM entries e
WHERE NOT EXISTS (SELECT FROM postings WHERE id = e.posting_id);

-- invariant: Every balance equals its entries
SELECT format('%s holds %s but its entries sum to %s', a.id, a.balance, coalesce(e.total, 0))
FROM ledger_accounts a
LEFT JOIN (SELECT account_id, sum(amount) AS total FROM entries GROUP BY 1) e ON e.account_id = a.id
WHERE a.balance <> coalesce(e.total, 0);

-- invariant: Every running balance follows from the one before
SELECT format('%s at posting %s', account_id, posting_id) FROM (
    SELECT *, lag(balance_after, 1, 0::bigint) OVER (PARTITION BY account_id ORDER BY posting_id)
        AS balance_before
    FROM entries
) AS e WHERE balance_before + amount <> balance_after;

-- invariant: No wallet, merchant, reserve or suspense balance is negative
SELECT format('%s holds %s', id, balance) FROM ledger_accounts
WHERE balance < 0 AND kind IN ('wallet', 'merchant', 'reserve', 'suspense');

-- invariant: Each paid request has exactly one payment posting, and each unpaid one none
SELECT format('%s is %s with %s', coalesce(r.id, p.subject_id), coalesce(r.status, 'missing'),
    coalesce(p.count, 0))
FROM requests r FULL JOIN (
    SELECT subject_id, count(*) FROM postings WHERE kind = 'payment' GROUP BY 1
) p ON p.subject_id = r.id
WHERE coalesce(p.count, 0) <> CASE WHEN r.status = 'paid' THEN 1 ELSE 0 END;

-- invariant: Each payment moved its request's amount from its payer to its payee
SELECT r.id FROM requests r
JOIN postings p ON p.subject_id = r.id AND p.kind = 'payment'
JOIN entries e ON e.posting_id = p.id
GROUP BY r.id HAVING (
    sum(e.amount) FILTER (WHERE e.account_id = r.payee_id),
    sum(e.amount) FILTER (WHERE e.account_id = coalesce(
        'clearing:' || r.provider || ':' || r.currency, r.payer_id))
) IS DISTINCT FROM (r.amount - r.fee, -r.amount);

-- invariant: A request is processing exactly while its attempt is live
SELECT format('%s is %s', coalesce(r.id, a.request_id), coalesce(r.status, 'not processing'))
FROM (SELECT * FROM requests WHERE status = 'processing') r FULL JOIN (
    SELECT * FROM attempts
    WHERE operation = 'collect' AND status IN ('queued', 'sent', 'pending', 'unknown')
) a ON a.id = r.attempt_id
WHERE r.id IS NULL OR a.id IS NULL;
