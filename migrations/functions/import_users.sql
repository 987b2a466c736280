-- Answers 'created', 'exists', 'exists_elsewhere' or 'email_taken' for each row, in order.
CREATE FUNCTION counterfoil.vN_import_users(imported jsonb) RETURNS json LANGUAGE plpgsql
SET lock_timeout = '2s' SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET jit = off AS $$
DECLARE
    account counterfoil.users;
    present text;
    results text[] := '{}';
BEGIN
    FOR account IN SELECT * FROM jsonb_populate_recordset(NULL::counterfoil.users, imported) LOOP
        SELECT u.normalized_email INTO present FROM counterfoil.users u
        WHERE u.user_id = account.user_id;
        IF present = account.normalized_email THEN
            results := array_append(results, 'exists');
        ELSIF present IS NOT NULL THEN
            results := array_append(results, 'exists_elsewhere');
        ELSIF counterfoil.vN_claim_addresses(jsonb_build_array(jsonb_build_object(
            'user_id', account.user_id, 'normalized_email', account.normalized_email))) = 1
        THEN
            INSERT INTO counterfoil.users (
                user_id, email, normalized_email, verified_at, suspended_at, created_at)
            VALUES (account.user_id, account.email, account.normalized_email, account.verified_at,
                account.suspended_at, account.created_at);
            results := array_append(results, 'created');
        ELSE
            results := array_append(results, 'email_taken');
        END IF;
    END LOOP;
    RETURN to_json(results);
END $$;
