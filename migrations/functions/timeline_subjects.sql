-- Whose receipts the timeline of a user id or a normalized address holds, and from when until when.
CREATE OR REPLACE FUNCTION counterfoil.timeline_subjects(owner text)
RETURNS TABLE (subject text, since timestamptz, until timestamptz) LANGUAGE plpgsql STABLE ROWS 2 AS $$
BEGIN
    RETURN QUERY SELECT owner, '-infinity'::timestamptz, 'infinity'::timestamptz
    UNION ALL SELECT * FROM counterfoil.verified_addresses(owner);
END $$;
