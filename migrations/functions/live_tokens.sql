-- The live tokens of a user or else of an address, and the presented one if it is theirs. Those of
-- relayed emails bear on no other, and nothing limits their number, so they are left out.
CREATE FUNCTION counterfoil.vN_live_tokens(
    owner text, addressee text, presented_id uuid, presented_expiry timestamptz, moment timestamptz,
    with_holder boolean)
RETURNS json LANGUAGE plpgsql AS $$
BEGIN
    RETURN to_json(ARRAY(
        SELECT row_to_json(token) FROM (
            SELECT t.receipt_id, t.user_id, t.flow, t.code_hash, t.key_id, t.binding_hash,
                t.created_at, t.expires_at, t.code_expires_at, t.wrong_tries, t.ending, t.ended_at,
                t.newly_verified, t.granted_to, t.opened_at, t.external_link_hash,
                r.attempt_number, r.email, r.options, r.language,
                CASE WHEN with_holder AND t.receipt_id = presented_id AND owner IS NOT NULL
                    THEN counterfoil.vN_address_holder(r.normalized_email, moment) END AS address_holder
            FROM (
                SELECT * FROM counterfoil.email_verification_tokens
                WHERE owner IS NOT NULL AND user_id = owner
                    AND expires_at >= least(moment, presented_expiry)
                UNION ALL
                SELECT * FROM counterfoil.email_verification_tokens
                WHERE owner IS NULL AND address = addressee
                    AND expires_at >= least(moment, presented_expiry)) t
            JOIN counterfoil.auth_email_attempts r USING (receipt_id)
            WHERE t.receipt_id = presented_id
                OR (t.ended_at IS NULL AND t.expires_at > moment AND NOT r.options ? 'relayed')) token));
END $$;
