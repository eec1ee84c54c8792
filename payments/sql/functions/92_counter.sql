-- A request, unless the payer has an open one of the same amount that the merchant has not seen.
-- Making it first locks the payer, so two tills cannot both find none.
CREATE OR REPLACE FUNCTION create_unless_repeated(draft jsonb, rules jsonb, seen text)
RETURNS requests LANGUAGE plpgsql AS $$
DECLARE
    r CONSTANT requests := create_request(draft, rules);
BEGIN
    IF EXISTS (
        SELECT FROM open_requests_like(r.payee_id, r.msisdn, r.amount) AS id
        WHERE id <> r.id AND id > seen COLLATE "C"
    ) THEN
        PERFORM refuse('Conflict', 'already_asked',
            'A request for this amount is already waiting for this payer.');
    END IF;
    RETURN r;
END $$;

CREATE OR REPLACE FUNCTION open_requests_like(p_payee text, p_msisdn text, p_amount bigint)
RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY SELECT id FROM (
        SELECT * FROM requests WHERE payer_id = (SELECT id FROM accounts WHERE msisdn = p_msisdn)
            AND status IN ('pending', 'processing') OFFSET 0
    ) AS waiting
    WHERE payee_id = p_payee AND amount = p_amount AND (status = 'processing' OR expires_at > now());
END $$;
