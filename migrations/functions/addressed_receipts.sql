-- The receipts without a user that went to an address, or else to an external user, in one brand or
-- in all. `with_users` adds those that went to the address for a user. The planner inlines it.
CREATE FUNCTION counterfoil.vN_addressed_receipts(
    address text, external_id text, its_brand text, with_users boolean)
RETURNS SETOF counterfoil.auth_email_attempts LANGUAGE sql STABLE AS $$
    SELECT * FROM (
        SELECT * FROM counterfoil.auth_email_attempts WHERE coalesce(user_id, normalized_email) = address
        UNION ALL
        SELECT * FROM counterfoil.auth_email_attempts WHERE external_user_id = external_id
        UNION ALL
        SELECT * FROM counterfoil.auth_email_attempts
        WHERE with_users AND mailbox = counterfoil.vN_mailbox_of(address)
            AND normalized_email = address AND user_id IS NOT NULL) r
    WHERE its_brand IS NULL OR coalesce(r.brand, 'default') = its_brand
$$;
