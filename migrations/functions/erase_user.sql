-- Runs with its owner's rights, so that the application's role needs no right to delete users.
CREATE OR REPLACE FUNCTION counterfoil.erase_user(erased text, events jsonb) RETURNS void LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '2s' AS $$
DECLARE
    proved record;
BEGIN
    PERFORM FROM counterfoil.users WHERE user_id = erased FOR UPDATE;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    FOR proved IN
        SELECT * FROM counterfoil.verified_addresses(erased) a
        ORDER BY counterfoil.mailbox_of(a.normalized_email)
    LOOP
        PERFORM counterfoil.erase_address(proved.normalized_email, proved.since, proved.until);
    END LOOP;
    PERFORM set_config('counterfoil.purging', 'on', true);
    DELETE FROM counterfoil.users WHERE user_id = erased;
    PERFORM set_config('counterfoil.purging', 'off', true);
    PERFORM counterfoil.write_events(events);
END $$;
