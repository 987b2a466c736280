-- Removes an address's receipts that have no user, up to a moment. Runs with its owner's rights, so
-- that the application's role needs no right to delete receipts.
CREATE OR REPLACE FUNCTION counterfoil.erase_address(erased text, until timestamptz)
RETURNS void LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '2s' AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended(counterfoil.mailbox_of(erased), 3));
    PERFORM set_config('counterfoil.purging', 'on', true);
    DELETE FROM counterfoil.auth_email_attempts r
    WHERE r.user_id IS NULL AND r.normalized_email = erased AND r.created_at < until;
    PERFORM set_config('counterfoil.purging', 'off', true);
    PERFORM counterfoil.forget_addressee(erased);
END $$;
