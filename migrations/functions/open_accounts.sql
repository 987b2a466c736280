-- For one request or for several that share the transaction. Several take their
-- locks in no common order. So they give up long before PostgreSQL would look for a deadlock, and
-- each then comes again alone.
CREATE FUNCTION counterfoil.vN_open_accounts(lookups jsonb) RETURNS json LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off SET bytea_output = hex AS $$
BEGIN
    -- Both last until the commit. A caller that freezes or vanishes must not keep the locks.
    PERFORM set_config('idle_in_transaction_session_timeout', '5s', true), set_config(
        'lock_timeout', CASE WHEN jsonb_array_length(lookups) > 1 THEN '50ms' ELSE '2s' END, true);
    RETURN to_json(ARRAY(SELECT counterfoil.vN_open_account(jsonb_array_elements(lookups))));
END $$;
