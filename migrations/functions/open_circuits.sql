-- Locks the circuits, and reads those of these names. One lock serves for all, rows or not: it is
-- taken only while something fails.
CREATE FUNCTION counterfoil.vN_open_circuits(names text[]) RETURNS json LANGUAGE plpgsql
SET lock_timeout = '2s' AS $$
BEGIN
    PERFORM set_config('idle_in_transaction_session_timeout', '5s', true);
    PERFORM pg_advisory_xact_lock(hashtextextended('counterfoil circuits', 0));
    RETURN (
        SELECT coalesce(json_object_agg(c.name, c), '{}') FROM counterfoil.circuits c
        WHERE c.name = ANY (names));
END $$;
