-- invariant: A single-use link is paid at most once
SELECT format('%s is paid %s times', l.id, count(*))
FROM links l JOIN requests r ON r.origin_id = l.id AND r.status = 'paid'
WHERE l.single_use GROUP BY l.id HAVING count(*) > 1;

-- invariant: Each payment of a link is for its payee and its amount
SELECT r.id FROM links l JOIN requests r ON r.origin_id = l.id AND r.kind = 'link'
WHERE (r.payee_id, r.amount, r.currency) <> (l.payee_id, coalesce(l.amount, r.amount), l.currency);
