-- Runs with its owner's rights, so that the application's role needs no right to delete receipts.
CREATE OR REPLACE FUNCTION counterfoil.delete_receipts(receipt_ids uuid[]) RETURNS void LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '2s' AS $$
DECLARE
    addressees text[] := ARRAY(
        SELECT normalized_email FROM counterfoil.auth_email_attempts
        WHERE receipt_id = ANY (receipt_ids) AND user_id IS NULL
        GROUP BY mailbox, normalized_email ORDER BY mailbox);
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended(counterfoil.mailbox_of(unnest(addressees)), 3));
    PERFORM set_config('counterfoil.purging', 'on', true);
    DELETE FROM counterfoil.auth_email_attempts WHERE receipt_id IN (
        SELECT receipt_id FROM counterfoil.finished_receipts WHERE receipt_id = ANY (receipt_ids));
    PERFORM set_config('counterfoil.purging', 'off', true);
    PERFORM counterfoil.forget_addressee(unnest(addressees));
END $$;
