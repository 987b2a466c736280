CREATE FUNCTION counterfoil.vN_address_holder(address text, moment timestamptz)
RETURNS json LANGUAGE plpgsql AS $$
BEGIN
    -- Nobody has most addresses that are asked about, and this is cheaper to start than the join.
    PERFORM FROM counterfoil.addresses a WHERE a.normalized_email = address;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    RETURN (
        SELECT json_build_object(
            'user_id', u.user_id, 'verified_at', u.verified_at, 'suspended_at', u.suspended_at)
        FROM counterfoil.addresses a JOIN counterfoil.users u USING (user_id)
        WHERE a.normalized_email = address AND (a.held_until IS NULL OR a.held_until > moment));
END $$;
