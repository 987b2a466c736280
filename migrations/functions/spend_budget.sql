-- Takes {bucket, most, window_seconds}. Every request shares the row until it commits.
CREATE FUNCTION counterfoil.vN_spend_budget(quota jsonb, emails bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    moment timestamptz := clock_timestamp();
    spent bigint;
BEGIN
    INSERT INTO counterfoil.budgets AS b (bucket, hits, resets_at) VALUES (
        (quota->>'bucket')::bytea, emails,
        moment + make_interval(secs => (quota->>'window_seconds')::float8))
    ON CONFLICT (bucket) DO UPDATE SET
        hits = CASE WHEN b.resets_at > moment THEN b.hits + emails ELSE emails END,
        resets_at = CASE WHEN b.resets_at > moment THEN b.resets_at ELSE excluded.resets_at END
    RETURNING b.hits INTO spent;
    IF spent > (quota->>'most')::bigint THEN
        RAISE serialization_failure USING MESSAGE = 'the budget was spent meanwhile';
    END IF;
END $$;
