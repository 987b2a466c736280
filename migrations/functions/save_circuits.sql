-- Takes the circuits that have changed, by name. Null is one that works again.
CREATE FUNCTION counterfoil.vN_save_circuits(changed jsonb) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM counterfoil.circuits
    WHERE name = ANY (ARRAY(SELECT key FROM jsonb_each(changed) WHERE value = 'null'));
    INSERT INTO counterfoil.circuits (
        name, failures, domains, brands, blocks, reason, paused_at, probe_at)
    SELECT key, n.failures, n.domains, n.brands, n.blocks, n.reason, n.paused_at, n.probe_at
    FROM jsonb_each(changed), jsonb_to_record(nullif(value, 'null')) AS n(
        failures integer, domains text[], brands text[], blocks jsonb, reason text,
        paused_at timestamptz, probe_at timestamptz)
    WHERE value <> 'null'
    ON CONFLICT (name) DO UPDATE SET
        failures = excluded.failures, domains = excluded.domains, brands = excluded.brands,
        blocks = excluded.blocks, reason = excluded.reason,
        paused_at = excluded.paused_at, probe_at = excluded.probe_at;
END $$;
