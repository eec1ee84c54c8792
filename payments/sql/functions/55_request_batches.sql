-- Takes a batch's account locks in the common order, before its items ask for them in their own.
CREATE OR REPLACE FUNCTION lock_people(items jsonb) RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off AS $$
BEGIN
    PERFORM FROM accounts WHERE id = ANY (ARRAY(
        SELECT (SELECT id FROM accounts WHERE msisdn = item ->> 'msisdn')
        FROM jsonb_array_elements(items) item
    )) ORDER BY id FOR NO KEY UPDATE;
END $$;

-- create_request, with a refusal as its answer. `draft` may already hold one.
CREATE OR REPLACE FUNCTION try_request(
    draft jsonb, rules jsonb, OUT id text, OUT code text, OUT detail text
) LANGUAGE plpgsql AS $$
BEGIN
    code := draft ->> 'code';
    detail := draft ->> 'detail';
    IF code IS NULL THEN
        id := (create_request(draft, rules)).id;
    END IF;
EXCEPTION WHEN SQLSTATE 'DP001' THEN
    GET STACKED DIAGNOSTICS code = PG_EXCEPTION_DETAIL, detail = MESSAGE_TEXT;
    code := code::jsonb ->> 1;
END $$;
