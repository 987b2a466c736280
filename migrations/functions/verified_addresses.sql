-- The addresses whose receipts without a user belong to this user, each from when its previous owner
-- left until this one did. Having merely registered an address does not count, or a stranger could
-- read or erase its invitations.
CREATE FUNCTION counterfoil.vN_verified_addresses(owner text)
RETURNS TABLE (normalized_email text, since timestamptz, until timestamptz) LANGUAGE sql STABLE AS $$
    SELECT address, previous.left_at, max(until) FROM (
        SELECT u.normalized_email AS address, 'infinity'::timestamptz AS until
        FROM counterfoil.users u WHERE u.user_id = owner AND u.verified_at IS NOT NULL
        UNION ALL
        SELECT f.normalized_email, f.verified_until
        FROM counterfoil.former_addresses f WHERE f.user_id = owner AND f.verified_until IS NOT NULL
    ) proved, LATERAL (
        SELECT coalesce(max(f.verified_until), '-infinity') AS left_at
        FROM counterfoil.former_addresses f
        WHERE f.normalized_email = address AND f.user_id <> owner AND f.verified_until < until
    ) previous GROUP BY address, previous.left_at
$$;
