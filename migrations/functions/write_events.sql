CREATE FUNCTION counterfoil.vN_write_events(written jsonb) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO counterfoil.events
        (id, type, created_at, user_id, flow, receipt_id, reason, correlation_id, delay_seconds)
    SELECT id, type, created_at, user_id, flow, receipt_id, reason, correlation_id, delay_seconds
    FROM jsonb_populate_recordset(NULL::counterfoil.events, written);
END $$;
