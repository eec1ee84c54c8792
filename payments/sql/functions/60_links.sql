CREATE OR REPLACE FUNCTION create_link(draft jsonb) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    link links := jsonb_populate_record(NULL::links, draft);
    payee record;
BEGIN
    SELECT a.active AND a.registered_at IS NOT NULL AS active, a.currency,
        link.amount * m.fee_basis_points / 10000 + m.fee_fixed AS fee
    INTO payee FROM accounts a LEFT JOIN merchants m USING (id) WHERE a.id = link.payee_id;
    IF payee.active IS NOT TRUE THEN
        PERFORM refuse('Forbidden', 'payee_unavailable',
            'Only an approved merchant or a registered person may make payment links.');
    ELSIF payee.currency <> link.currency THEN
        PERFORM refuse('Invalid', 'currency_mismatch',
            format('The currency must be %s, which the payee holds.', payee.currency));
    ELSIF payee.fee >= link.amount THEN
        PERFORM refuse('Invalid', 'amount_below_fee', 'The amount does not cover the fee.');
    END IF;
    INSERT INTO links
        (code, payee_id, amount, currency, description, reference, single_use, repeats, expires_at)
    VALUES (link.code, link.payee_id, link.amount, link.currency, link.description, link.reference,
        link.single_use, link.repeats, now() + make_interval(secs => (draft ->> 'expires_in_s')::integer))
    RETURNING id INTO link.id;
    RETURN link.id;
END $$;

-- A payment that began before the link closed still shows, so that nobody pays another way.
CREATE OR REPLACE FUNCTION link_status(link links) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT coalesce(
        (SELECT CASE status WHEN 'paid' THEN 'paid' ELSE 'processing' END FROM requests
            WHERE exclusive_key = link.id AND status IN ('pending', 'processing', 'paid')),
        CASE WHEN link.deactivated_at IS NOT NULL THEN 'deactivated'
            WHEN link.expires_at <= now() THEN 'expired' ELSE 'active' END)
$$;
