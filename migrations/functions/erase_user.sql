-- Runs with its owner's rights, so that the application's role needs no right to delete users.
CREATE OR REPLACE FUNCTION counterfoil.erase_user(erased text, events jsonb) RETURNS void LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '2s' AS $$
BEGIN
    PERFORM set_config('counterfoil.purging', 'on', true);
    DELETE FROM counterfoil.users WHERE user_id = erased;
    IF FOUND THEN
        PERFORM counterfoil.write_events(events);
    END IF;
    PERFORM set_config('counterfoil.purging', 'off', true);
END $$;
