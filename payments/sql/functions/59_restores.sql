-- The cluster, its timeline and a table's oid. Loading a dump changes the first or the last;
-- point-in-time recovery and a replica's promotion change the timeline. A crash changes none.
CREATE OR REPLACE FUNCTION database_identity() RETURNS text LANGUAGE sql AS $$
    SELECT concat_ws('/', (pg_control_system()).system_identifier,
        left(pg_walfile_name(pg_current_wal_lsn()), 8), 'known_identity'::regclass::oid)
$$;

-- Workers ask this before they take any attempt, so a copy halts sends before its first one.
CREATE OR REPLACE FUNCTION sends_halted() RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    present CONSTANT text := database_identity();
    known CONSTANT text := (SELECT identity FROM known_identity);
BEGIN
    IF known IS DISTINCT FROM present THEN
        UPDATE known_identity SET identity = present WHERE identity IS DISTINCT FROM present;
        IF FOUND AND known IS NOT NULL THEN
            PERFORM halt_sends(
                'The database is a restored or promoted copy, which may lack recent payments',
                'dialpay');
        END IF;
    END IF;
    RETURN EXISTS (SELECT FROM halt);
END $$;
