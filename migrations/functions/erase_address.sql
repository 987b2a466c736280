-- Removes an address's receipts that have no user, between two moments, and any later record of
-- their revocation. Runs with its owner's rights, so that the application's role needs no right to
-- delete receipts.
CREATE OR REPLACE FUNCTION counterfoil.erase_address(erased text, since timestamptz, until timestamptz)
RETURNS void LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '2s' AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended(counterfoil.mailbox_of(erased), 3));
    PERFORM set_config('counterfoil.purging', 'on', true);
    WITH deleted AS (
        DELETE FROM counterfoil.auth_email_attempts r
        WHERE r.user_id IS NULL AND r.normalized_email = erased
            AND r.created_at >= since AND r.created_at < until
        RETURNING r.receipt_id)
    DELETE FROM counterfoil.auth_email_attempts r
    WHERE r.user_id IS NULL AND r.normalized_email = erased AND r.created_at >= until
        AND r.decision = 'invalidated' AND r.supersedes_receipt_id IN (SELECT receipt_id FROM deleted);
    PERFORM set_config('counterfoil.purging', 'off', true);
    PERFORM counterfoil.forget_addressee(erased);
END $$;
