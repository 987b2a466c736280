-- The receipts without a user that went to an address, or else to an external user, in one brand or
-- in all. The planner inlines it.
CREATE FUNCTION counterfoil.vN_addressed_receipts(address text, external_id text, its_brand text)
RETURNS SETOF counterfoil.auth_email_attempts LANGUAGE sql STABLE AS $$
    SELECT * FROM (
        SELECT * FROM counterfoil.auth_email_attempts WHERE coalesce(user_id, normalized_email) = address
        UNION ALL
        SELECT * FROM counterfoil.auth_email_attempts WHERE external_user_id = external_id) r
    WHERE its_brand IS NULL OR coalesce(r.brand, 'default') = its_brand
$$;
