-- Takes [{bucket, hits, window_seconds}] in bucket order, so that two callers cannot deadlock.
CREATE FUNCTION counterfoil.vN_count_requests(counts jsonb) RETURNS json LANGUAGE plpgsql
SET lock_timeout = '2s' SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    totals json[] := '{}';
BEGIN
    FOR i IN 0 .. jsonb_array_length(counts) - 1 LOOP
        totals := totals || counterfoil.vN_count_hits(counts->i, (counts->i->>'hits')::bigint);
    END LOOP;
    RETURN to_json(totals);
END $$;
