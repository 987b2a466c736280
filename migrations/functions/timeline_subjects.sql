-- Whose receipts the timeline of a user id or a normalized address holds, and from when until when.
CREATE FUNCTION counterfoil.vN_timeline_subjects(owner text)
RETURNS TABLE (subject text, since timestamptz, until timestamptz) LANGUAGE plpgsql STABLE ROWS 2 AS $$
BEGIN
    RETURN QUERY SELECT owner, '-infinity'::timestamptz, 'infinity'::timestamptz
    UNION ALL SELECT * FROM counterfoil.vN_verified_addresses(owner);
END $$;
