-- Returns how many it got. The others are another user's, or held for one.
CREATE FUNCTION counterfoil.vN_claim_addresses(claims jsonb) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    claimed bigint;
BEGIN
    INSERT INTO counterfoil.addresses AS a (
        normalized_email, user_id, held_until)
    SELECT normalized_email, user_id, held_until
    FROM jsonb_populate_recordset(NULL::counterfoil.addresses, claims)
    ON CONFLICT (normalized_email) DO UPDATE SET
        user_id = excluded.user_id, held_until = excluded.held_until
        WHERE a.user_id = excluded.user_id OR a.held_until <= clock_timestamp();
    GET DIAGNOSTICS claimed = ROW_COUNT;
    RETURN claimed;
END $$;
