CREATE OR REPLACE VIEW saved_cards AS
SELECT c.id, c.account_id, c.browser, c.under_pin, a.provider,
    jsonb_build_object('payment_method', a.saved_instrument -> 'payment_method',
        'customer', a.saved_instrument -> 'customer') AS instrument,
    a.saved_instrument ->> 'brand' AS brand, a.saved_instrument ->> 'last4' AS last4,
    (a.saved_instrument ->> 'exp_month')::integer AS exp_month,
    (a.saved_instrument ->> 'exp_year')::integer AS exp_year
FROM cards c JOIN attempts a ON a.id = c.attempt_id
WHERE c.removed_at IS NULL AND a.status = 'succeeded' AND a.saved_instrument IS NOT NULL;

-- A PIN that is reset, or a number that is detached, may have fallen into other hands with the
-- phone. A PIN that is merely changed was known, and keeps its cards.
CREATE OR REPLACE FUNCTION lock_cards() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE cards SET browser = NULL, under_pin = false
    WHERE account_id = OLD.id AND removed_at IS NULL;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER lock_cards AFTER UPDATE OF pin_state, msisdn ON accounts FOR EACH ROW
    WHEN (OLD.msisdn IS DISTINCT FROM NEW.msisdn OR (OLD.pin_state = 'set' AND NEW.pin_state <> 'set'))
    EXECUTE FUNCTION lock_cards();
