-- Takes {bucket, window_seconds}, and gives {hits, seconds_left}.
CREATE FUNCTION counterfoil.vN_count_hits(quota jsonb, added bigint) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    moment timestamptz := clock_timestamp();
    total json;
BEGIN
    INSERT INTO counterfoil.rate_counters AS c (bucket, hits, resets_at) VALUES (
        (quota->>'bucket')::bytea, added,
        moment + make_interval(secs => (quota->>'window_seconds')::float8))
    ON CONFLICT (bucket) DO UPDATE SET
        hits = CASE WHEN c.resets_at > moment THEN c.hits + added ELSE added END,
        resets_at = CASE WHEN c.resets_at > moment THEN c.resets_at ELSE excluded.resets_at END
    RETURNING json_build_object('hits', c.hits, 'seconds_left', date_part('epoch', c.resets_at - moment))
    INTO total;
    RETURN total;
END $$;
