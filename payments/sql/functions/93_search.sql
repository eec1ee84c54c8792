-- The newest `most` of one payee or, with none, of each payee who uses the reference. It hops
-- from payee to payee, since "rent" may be on millions. The row comparisons leave the planner
-- only requests_by_reference, however common it takes the reference to be.
CREATE OR REPLACE FUNCTION requests_with_reference(
    p_reference text, p_payee text, before text, most bigint
) RETURNS SETOF text LANGUAGE plpgsql STABLE SET enable_sort = off SET jit = off AS $$
DECLARE
    payee text := p_payee;
BEGIN
    LOOP
        IF p_payee IS NULL THEN
            SELECT CASE WHEN reference = p_reference THEN payee_id END INTO payee FROM requests
            WHERE reference IS NOT NULL
                AND (reference, payee_id) > (p_reference, coalesce(payee, ''))
            ORDER BY reference, payee_id LIMIT 1;
            EXIT WHEN payee IS NULL;
        END IF;
        RETURN QUERY SELECT id FROM (
            SELECT id, reference, payee_id FROM requests
            WHERE reference IS NOT NULL AND (reference, payee_id, id) < (p_reference, payee, before)
            ORDER BY reference DESC, payee_id DESC, id DESC LIMIT most
        ) AS nearest WHERE reference = p_reference AND payee_id = payee;
        EXIT WHEN p_payee IS NOT NULL;
    END LOOP;
END $$;
