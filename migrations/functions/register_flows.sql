-- Flows are values of an enum that the large tables use. Adding one locks no table, and has to commit
-- before the value is used. It runs with its owner's rights, since only the owner may change a type.
CREATE FUNCTION counterfoil.vN_register_flows(names text[]) RETURNS void LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '2s' AS $$
DECLARE
    flow text;
BEGIN
    FOREACH flow IN ARRAY names LOOP
        CONTINUE WHEN EXISTS (
            SELECT FROM pg_enum WHERE enumtypid = 'counterfoil.flow'::regtype AND enumlabel = flow);
        IF flow !~ '^[a-z][a-z0-9_]{0,39}$' THEN
            RAISE invalid_parameter_value USING MESSAGE = 'that is not the name of a flow';
        END IF;
        PERFORM pg_advisory_xact_lock(hashtextextended('counterfoil flows', 0));
        EXECUTE format('ALTER TYPE counterfoil.flow ADD VALUE IF NOT EXISTS %L', flow);
    END LOOP;
END $$;
