-- Flows are values of an enum that the large tables use, and a flow's first email adds its name.
-- That locks no table. It runs with its owner's rights, since only the owner may change a type.
CREATE FUNCTION counterfoil.vN_register_flow(flow text) RETURNS void LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '2s' AS $$
BEGIN
    IF flow !~ '^[a-z][a-z0-9_]{0,39}$' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'that is not the name of a flow';
    END IF;
    PERFORM pg_advisory_xact_lock(hashtextextended('counterfoil flows', 0));
    EXECUTE format('ALTER TYPE counterfoil.flow ADD VALUE IF NOT EXISTS %L', flow);
END $$;
