-- Takes {user_id, correlation_id, brand, hashes: [{hash, since, until}]}, any of which may be null.
-- With a user, a hash finds only the refusals that name no user.
CREATE FUNCTION counterfoil.vN_refusals_of(q jsonb)
RETURNS SETOF counterfoil.refusals LANGUAGE sql STABLE SET enable_seqscan = off SET jit = off AS $$
    SELECT * FROM counterfoil.refusals r
    WHERE (r.user_id = q->>'user_id' OR r.correlation_id = (q->>'correlation_id')::uuid)
        AND (q->>'brand' IS NULL OR coalesce(r.brand, 'default') = q->>'brand')
    UNION
    SELECT r.* FROM jsonb_to_recordset(q->'hashes') AS h(hash bytea, since timestamptz, until timestamptz)
    JOIN counterfoil.refusals r ON r.address_hash = h.hash OR r.external_user_hash = h.hash
    WHERE r.created_at >= coalesce(h.since, '-infinity') AND r.created_at < coalesce(h.until, 'infinity')
        AND (q->>'user_id' IS NULL OR r.user_id IS NULL)
        AND (q->>'brand' IS NULL OR coalesce(r.brand, 'default') = q->>'brand')
$$;
