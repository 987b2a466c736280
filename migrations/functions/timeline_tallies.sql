-- For each subject and flow of a timeline: how often it was asked for, the newest request, and up
-- to `most` of the newest that were queued. A flood of requests is counted by its attempt
-- numbers, less the revocations, without being read. Only a partial erasure leaves gaps in those.
CREATE FUNCTION counterfoil.vN_timeline_tallies(owner text, most bigint)
RETURNS json LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
BEGIN
    RETURN to_json(ARRAY(
        SELECT json_build_object(
            'flow', f.flow,
            'newest_request', f.newest_request,
            'requests', CASE WHEN f.last_number - f.first_number < 1000 THEN (
                SELECT count(*) FROM counterfoil.auth_email_attempts r
                WHERE coalesce(r.user_id, r.normalized_email) = f.subject
                    AND r.flow = f.flow AND r.decision <> 'invalidated'
                    AND r.created_at >= f.since AND r.created_at < f.until)
            ELSE f.last_number - f.first_number + 1 - (
                SELECT count(*) FROM counterfoil.auth_email_attempts r
                WHERE coalesce(r.user_id, r.normalized_email) = f.subject
                    AND r.flow = f.flow AND r.decision = 'invalidated'
                    AND r.attempt_number BETWEEN f.first_number AND f.last_number) END,
            'queued', ARRAY(
                SELECT r.receipt_id FROM counterfoil.auth_email_attempts r
                WHERE coalesce(r.user_id, r.normalized_email) = f.subject
                    AND r.flow = f.flow AND r.decision = 'queued'
                    AND r.created_at >= f.since AND r.created_at < f.until
                ORDER BY r.created_at DESC LIMIT most))
        FROM (
            SELECT g.subject, g.since, g.until, g.flow,
                min(ends.attempt_number) AS first_number, max(ends.attempt_number) AS last_number,
                (array_agg(ends.receipt_id ORDER BY ends.attempt_number DESC))[1] AS newest_request
            FROM counterfoil.vN_timeline_groups(owner) g, LATERAL (
                (SELECT r.receipt_id, r.attempt_number FROM counterfoil.auth_email_attempts r
                WHERE coalesce(r.user_id, r.normalized_email) = g.subject
                    AND r.flow = g.flow AND r.decision = g.decision
                    AND r.created_at >= g.since AND r.created_at < g.until
                ORDER BY r.created_at, r.attempt_number LIMIT 1)
                UNION ALL
                (SELECT r.receipt_id, r.attempt_number FROM counterfoil.auth_email_attempts r
                WHERE coalesce(r.user_id, r.normalized_email) = g.subject
                    AND r.flow = g.flow AND r.decision = g.decision
                    AND r.created_at >= g.since AND r.created_at < g.until
                ORDER BY r.created_at DESC, r.attempt_number DESC LIMIT 1)) ends
            WHERE g.decision <> 'invalidated'
            GROUP BY g.subject, g.since, g.until, g.flow) f));
END $$;
