-- A statement that is sent again after a lost connection writes its entry once.
CREATE FUNCTION counterfoil.vN_write_audit(entry jsonb) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO counterfoil.audit_entries
    SELECT * FROM jsonb_populate_record(
        NULL::counterfoil.audit_entries, entry || jsonb_build_object('created_at', clock_timestamp()))
    ON CONFLICT (id) DO NOTHING;
END $$;
