-- An address is stored only for as long as it has a receipt. The caller holds the mailbox's lock.
CREATE OR REPLACE FUNCTION counterfoil.forget_addressee(address text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM counterfoil.addressees a WHERE a.normalized_email = address AND NOT EXISTS (
        SELECT FROM counterfoil.auth_email_attempts r
        WHERE r.user_id IS NULL AND r.normalized_email = address);
END $$;
