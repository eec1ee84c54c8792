CREATE OR REPLACE TRIGGER wake_workers AFTER INSERT ON bulk_uploads
    REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION wake_workers();

CREATE OR REPLACE FUNCTION open_upload(
    merchant text, p_filename text, p_rows integer, p_faulty integer, p_amount bigint,
    most_a_day integer
) RETURNS text LANGUAGE sql AS $$
    SELECT use_allowance('uploads:' || merchant, most_a_day, 86400, 'too_many_uploads',
        'uploads a day');
    INSERT INTO bulk_uploads (merchant_id, filename, currency, rows, faulty, amount)
    SELECT id, p_filename, currency, p_rows, p_faulty, p_amount FROM accounts WHERE id = merchant
    RETURNING id
$$;

-- The merchant's word to send. Saying the same again changes nothing.
CREATE OR REPLACE FUNCTION confirm_upload(p_id text, p_sending jsonb)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    upload bulk_uploads;
    leave_out CONSTANT integer[] :=
        ARRAY(SELECT DISTINCT jsonb_array_elements(p_sending -> 'leave_out')::integer);
BEGIN
    SELECT * INTO upload FROM bulk_uploads WHERE id = p_id FOR NO KEY UPDATE;
    IF NOT FOUND OR upload.status IN ('cancelling', 'cancelled') THEN
        PERFORM refuse('Conflict', 'upload_cancelled', 'The upload is cancelled.');
    ELSIF upload.sending <> p_sending THEN
        PERFORM refuse('Conflict', 'already_sent', 'The upload was sent with other choices.');
    ELSIF upload.sending IS NOT NULL THEN
        RETURN;
    ELSIF cardinality(leave_out) <> (
        SELECT count(*) FROM bulk_rows WHERE upload_id = p_id AND line = ANY (leave_out)
    ) THEN
        PERFORM refuse('Invalid', 'no_such_line', 'leave_out names a line that holds no row.');
    END IF;
    UPDATE bulk_rows SET state = 'left_out'
    WHERE upload_id = p_id AND line = ANY (leave_out) AND state = 'waiting';
    UPDATE bulk_uploads SET sending = p_sending, confirmed_at = clock_timestamp() WHERE id = p_id;
    UPDATE bulk_uploads SET status = 'sending', due_at = now() WHERE id = p_id AND status = 'ready';
    PERFORM pg_notify('bulk_uploads', '');
END $$;

-- Each of `drafts` is an argument for try_request, with its `line`. A row's claim on its bill,
-- its request and its state commit together.
CREATE OR REPLACE FUNCTION send_bulk_rows(p_id text, drafts jsonb, rules jsonb)
RETURNS void LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off AS $$
DECLARE
    upload bulk_uploads;
    draft jsonb;
    bill bills;
    made record;
BEGIN
    SELECT * INTO upload FROM bulk_uploads WHERE id = p_id;
    PERFORM lock_people(drafts);
    -- Accounts are opened in the order of their numbers, so two batches cannot deadlock on them.
    FOR draft IN SELECT d FROM jsonb_array_elements(drafts) d ORDER BY d ->> 'msisdn' LOOP
        INSERT INTO bills AS b SELECT upload.merchant_id, fingerprint FROM bulk_rows
        WHERE upload_id = p_id AND line = (draft ->> 'line')::integer
        ON CONFLICT (merchant_id, fingerprint) DO UPDATE SET request_id = b.request_id
        WHERE b.request_id IS NULL OR upload.sending ->> 'again' = 'all'
            OR (upload.sending ->> 'again' = 'unpaid' AND EXISTS (
                SELECT FROM requests WHERE id = b.request_id
                    AND status IN ('declined', 'cancelled', 'expired')
                    -- An attempt that was given up on may have taken the money.
                    AND charged_once(id, NULL)))
        RETURNING * INTO bill;
        IF NOT FOUND THEN
            UPDATE bulk_rows SET state = 'already_billed'
            WHERE upload_id = p_id AND line = (draft ->> 'line')::integer;
            CONTINUE;
        END IF;
        made := try_request(draft, rules);
        UPDATE bills SET request_id = made.id
        WHERE merchant_id = bill.merchant_id AND fingerprint = bill.fingerprint AND made.code IS NULL;
        UPDATE bulk_rows SET request_id = made.id, code = made.code, detail = made.detail,
            state = CASE WHEN made.code IS NULL THEN 'sent' ELSE 'refused' END
        WHERE upload_id = p_id AND line = (draft ->> 'line')::integer;
    END LOOP;
END $$;

-- A new upload's rows have no statistics yet, and the planner would sort them all for each page.
CREATE OR REPLACE FUNCTION bulk_page(upload text, after_line integer, most integer, p_state text)
RETURNS SETOF bulk_rows LANGUAGE sql STABLE SET enable_sort = off AS $$
    SELECT * FROM bulk_rows WHERE upload_id = upload AND line > after_line
        AND (p_state IS NULL OR state = p_state)
    ORDER BY line LIMIT most
$$;
