-- Gives committed events their place in the feed, and adds them to the hourly counts. A cursor
-- over `seq` would miss an event whose transaction commits after a later one has been read.
CREATE FUNCTION counterfoil.vN_place_events(most integer) RETURNS integer LANGUAGE plpgsql
SET lock_timeout = '2s' SET plan_cache_mode = force_generic_plan SET enable_seqscan = off
SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off AS $$
DECLARE
    last_given bigint;
    total integer;
BEGIN
    PERFORM FROM counterfoil.events WHERE position IS NULL ORDER BY seq LIMIT 1;
    IF NOT FOUND THEN
        RETURN 0;
    END IF;
    SELECT position INTO last_given FROM counterfoil.feed_positions WHERE name = 'feed' FOR UPDATE;
    WITH waiting AS (
        SELECT seq, row_number() OVER (ORDER BY seq) AS place FROM (
            SELECT seq FROM counterfoil.events WHERE position IS NULL ORDER BY seq LIMIT most) oldest
    ), placed AS (
        UPDATE counterfoil.events e SET position = last_given + waiting.place
        FROM waiting WHERE e.seq = waiting.seq
        RETURNING e.seq, e.created_at, e.type, e.reason, e.delay_seconds, e.flow, e.receipt_id,
            -- Several tries and reports can say the same of one email, which then counts once.
            CASE WHEN e.type IN ('delivery_bounced', 'delivery_failed')
                    THEN '{delivery_bounced, delivery_failed}'::counterfoil.event_type[]
                WHEN e.type IN ('delivery_deferred', 'delivery_delivered', 'delivery_complained')
                    THEN ARRAY[e.type] END AS alike
    ), news AS (
        SELECT * FROM placed WHERE alike IS NULL
        UNION ALL
        (SELECT DISTINCT ON (receipt_id, alike) * FROM placed p
        WHERE alike IS NOT NULL AND NOT EXISTS (
            SELECT FROM counterfoil.events e
            WHERE e.receipt_id = p.receipt_id AND e.position IS NOT NULL AND e.type = ANY (p.alike) OFFSET 0)
        ORDER BY receipt_id, alike, seq)
    ), counted AS (
        INSERT INTO counterfoil.hourly_counts AS h (hour, type, reason, delay_bucket, count)
        SELECT date_trunc('hour', created_at, 'UTC'), type, coalesce(reason, ''),
            coalesce(width_bucket(delay_seconds, '{1, 2, 5, 10, 30, 60, 300}'::real[]), -1), count(*)
        FROM news GROUP BY 1, 2, 3, 4
        ON CONFLICT (hour, type, reason, delay_bucket) DO UPDATE SET count = h.count + excluded.count
    ), counted_by_flow AS (
        INSERT INTO counterfoil.hourly_flow_counts AS h (hour, flow, brand, type, reason, count)
        SELECT date_trunc('hour', p.created_at, 'UTC'), p.flow, coalesce((
                SELECT r.brand FROM counterfoil.auth_email_attempts r
                WHERE r.receipt_id = p.receipt_id AND r.brand IS NOT NULL), ''), p.type,
            CASE WHEN p.type = 'verification_requested' THEN coalesce(p.reason, '') ELSE '' END, count(*)
        FROM news p WHERE p.flow IS NOT NULL AND p.receipt_id IS NOT NULL GROUP BY 1, 2, 3, 4, 5
        ON CONFLICT (hour, flow, brand, type, reason) DO UPDATE SET count = h.count + excluded.count
    )
    SELECT count(*) INTO total FROM placed;
    UPDATE counterfoil.feed_positions SET position = last_given + total WHERE name = 'feed';
    RETURN total;
END $$;
