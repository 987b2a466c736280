-- The distinct flows and decisions of a timeline, by skipping through receipts_by_subject.
CREATE FUNCTION counterfoil.vN_timeline_groups(owner text)
RETURNS TABLE (
    subject text, since timestamptz, until timestamptz, flow counterfoil.flow, decision counterfoil.decision)
LANGUAGE plpgsql STABLE ROWS 5 AS $$
BEGIN
    RETURN QUERY WITH RECURSIVE found AS (
        SELECT s.subject, s.since, s.until, first.* FROM counterfoil.vN_timeline_subjects(owner) s, LATERAL (
            SELECT r.flow, r.decision FROM counterfoil.auth_email_attempts r
            WHERE coalesce(r.user_id, r.normalized_email) = s.subject
            ORDER BY r.flow, r.decision LIMIT 1) first
        UNION ALL
        SELECT f.subject, f.since, f.until, following.* FROM found f, LATERAL (
            SELECT r.flow, r.decision FROM counterfoil.auth_email_attempts r
            WHERE coalesce(r.user_id, r.normalized_email) = f.subject
                AND (r.flow, r.decision) > (f.flow, f.decision)
            ORDER BY r.flow, r.decision LIMIT 1) following)
    SELECT * FROM found;
END $$;
