-- Runs with its owner's rights, so that the application's role needs no right to delete entries.
CREATE FUNCTION counterfoil.vN_delete_audit_entries(ids uuid[]) RETURNS void LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '2s' AS $$
BEGIN
    PERFORM set_config('counterfoil.purging', 'on', true);
    DELETE FROM counterfoil.audit_entries WHERE id = ANY (ids);
    PERFORM set_config('counterfoil.purging', 'off', true);
END $$;
