-- The ids of a timeline's newest receipts before a cursor. It reads at most `most` of each group.
CREATE FUNCTION counterfoil.vN_timeline_page(
    owner text, before_time timestamptz, before_id uuid, most bigint)
RETURNS uuid[] LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    newest timestamptz := coalesce(before_time, 'infinity');
BEGIN
    RETURN ARRAY(
        SELECT listed.receipt_id FROM counterfoil.vN_timeline_groups(owner) g, LATERAL (
            SELECT r.receipt_id, r.created_at FROM counterfoil.auth_email_attempts r
            WHERE coalesce(r.user_id, r.normalized_email) = g.subject
                AND r.flow = g.flow AND r.decision = g.decision
                AND r.created_at >= g.since AND r.created_at < g.until AND r.created_at <= newest
                AND (r.created_at < newest OR r.receipt_id < before_id)
            ORDER BY r.created_at DESC, r.receipt_id DESC LIMIT most) listed
        ORDER BY listed.created_at DESC, listed.receipt_id DESC LIMIT most);
END $$;
