-- invariant: Each date that a schedule has passed has one occurrence
SELECT format('%s is at date %s with %s occurrences', s.id, s.next_number, coalesce(o.total, 0))
FROM schedules s LEFT JOIN (
    SELECT schedule_id, count(*) AS total, max(number) AS last FROM occurrences GROUP BY 1
) o ON o.schedule_id = s.id
WHERE (coalesce(o.total, 0), coalesce(o.last, 0)) <> (s.next_number - 1, s.next_number - 1)
    OR o.last > s.count;

-- invariant: Each scheduled request is an occurrence, on terms that its payer agreed to
SELECT r.id FROM requests r
LEFT JOIN occurrences o ON o.request_id = r.id
LEFT JOIN consents c ON c.id = o.consent_id AND c.schedule_id = o.schedule_id
LEFT JOIN schedules s ON s.id = c.schedule_id
WHERE (r.kind = 'schedule' OR r.channel = 'schedule')
    AND (r.origin_id, r.payer_id, r.payee_id, r.amount, r.currency)
        IS DISTINCT FROM (s.id, s.payer_id, s.payee_id, c.amount, s.currency);

-- invariant: A schedule takes money only from the source that its payer agreed to
SELECT r.id FROM occurrences o
JOIN requests r ON r.id = o.request_id
JOIN consents c ON c.id = o.consent_id
WHERE r.channel = 'schedule' AND coalesce(r.provider, 'wallet') <> c.source;
