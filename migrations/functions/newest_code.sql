-- The newest token with a code in one flow and scope, among a user's and an address's together.
-- With a brand, only that brand's emails to the address count.
CREATE FUNCTION counterfoil.vN_newest_code(
    owner text, addressee text, wanted counterfoil.flow, wanted_scope text, its_brand text)
RETURNS counterfoil.email_verification_tokens LANGUAGE plpgsql AS $$
DECLARE
    newest counterfoil.email_verification_tokens;
BEGIN
    SELECT * INTO newest FROM (
        (SELECT * FROM counterfoil.email_verification_tokens t
        WHERE t.user_id = owner AND t.flow = wanted AND t.code_hash IS NOT NULL
            AND t.scope IS NOT DISTINCT FROM wanted_scope
        ORDER BY t.created_at DESC LIMIT 1)
        UNION ALL
        (SELECT * FROM counterfoil.email_verification_tokens t
        WHERE t.address = addressee AND t.flow = wanted AND t.code_hash IS NOT NULL
            AND (its_brand IS NULL OR its_brand = (
                SELECT coalesce(r.brand, 'default') FROM counterfoil.auth_email_attempts r
                WHERE r.receipt_id = t.receipt_id))
            AND t.scope IS NOT DISTINCT FROM wanted_scope
        ORDER BY t.created_at DESC LIMIT 1)) candidates
    ORDER BY created_at DESC LIMIT 1;
    RETURN newest;
END $$;
