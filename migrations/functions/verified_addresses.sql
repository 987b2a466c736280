-- The addresses whose receipts without a user belong to this user, each up to a moment. Having
-- merely registered an address does not count, or a stranger could read or erase its invitations.
CREATE OR REPLACE FUNCTION counterfoil.verified_addresses(owner text)
RETURNS TABLE (normalized_email text, until timestamptz) LANGUAGE sql STABLE AS $$
    SELECT address, max(until) FROM (
        SELECT u.normalized_email AS address, 'infinity'::timestamptz AS until
        FROM counterfoil.users u WHERE u.user_id = owner AND u.verified_at IS NOT NULL
        UNION ALL
        SELECT f.normalized_email, f.verified_until
        FROM counterfoil.former_addresses f WHERE f.user_id = owner AND f.verified_until IS NOT NULL
    ) proved GROUP BY address
$$;
