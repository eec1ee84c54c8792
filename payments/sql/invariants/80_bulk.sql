-- invariant: Each request from an uploaded file is one row of it, as written
SELECT r.id FROM requests r
JOIN bulk_uploads u ON u.id = r.origin_id
LEFT JOIN bulk_rows b ON b.request_id = r.id AND b.upload_id = u.id
WHERE (r.payee_id, r.msisdn, r.amount) IS DISTINCT FROM (u.merchant_id, b.msisdn, b.amount);

-- invariant: No row is billed twice unless its merchant said so
SELECT string_agg(format('line %s of %s', b.line, u.id), ' and ')
FROM bulk_rows b JOIN bulk_uploads u ON u.id = b.upload_id
WHERE b.state = 'sent' AND u.sending ->> 'again' = 'never'
GROUP BY u.merchant_id, b.fingerprint HAVING count(*) > 1;
