-- Runs with its owner's rights, so that the application's role needs no right to delete receipts.
CREATE FUNCTION counterfoil.vN_delete_receipts(receipt_ids uuid[]) RETURNS void LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '2s' AS $$
BEGIN
    PERFORM counterfoil.vN_purge_receipts(ARRAY(
        SELECT receipt_id FROM counterfoil.finished_receipts WHERE receipt_id = ANY (receipt_ids)));
END $$;
