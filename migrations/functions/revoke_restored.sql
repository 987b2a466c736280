-- Looks at one page of tokens, and revokes those that are live, whatever their flow. It is SQL
-- because the function that migrates has neither the token keys nor the policy.
-- Gives {last, revoked}, where `last` is null past the end.
CREATE FUNCTION counterfoil.vN_revoke_restored(after uuid, most integer, correlation uuid)
RETURNS json LANGUAGE plpgsql SET lock_timeout = '2s' SET jit = off AS $$
DECLARE
    token counterfoil.email_verification_tokens;
    last uuid;
    number integer;
    revoked integer := 0;
BEGIN
    FOR token IN
        SELECT * FROM counterfoil.email_verification_tokens t
        WHERE t.receipt_id > after ORDER BY t.receipt_id LIMIT most
    LOOP
        last := token.receipt_id;
        -- For a minute a grant is repeated to its binding, unless something since has voided it.
        IF token.ending = 'used' AND token.ended_at > now() - interval '1 minute' THEN
            UPDATE counterfoil.email_verification_tokens t SET binding_hash = NULL
            WHERE t.receipt_id = token.receipt_id;
        END IF;
        CONTINUE WHEN token.ended_at IS NOT NULL OR token.expires_at <= now();

        PERFORM FROM counterfoil.users u WHERE u.user_id = token.user_id FOR NO KEY UPDATE;
        PERFORM pg_advisory_xact_lock(hashtextextended(counterfoil.vN_mailbox_of(token.address), 3));
        UPDATE counterfoil.email_verification_tokens t
        SET ending = 'revoked', ended_at = clock_timestamp()
        WHERE t.receipt_id = token.receipt_id AND t.ended_at IS NULL;
        CONTINUE WHEN NOT FOUND;
        revoked := revoked + 1;

        UPDATE counterfoil.users u SET attempts = u.attempts || jsonb_build_object(
            token.flow, coalesce((u.attempts->>token.flow::text)::integer, 0) + 1)
        WHERE u.user_id = token.user_id
        RETURNING (u.attempts->>token.flow::text)::integer INTO number;
        IF token.user_id IS NULL THEN
            UPDATE counterfoil.addressees a SET attempts = a.attempts || jsonb_build_object(
                token.flow, coalesce((a.attempts->>token.flow::text)::integer, 0) + 1)
            WHERE a.normalized_email = token.address
            RETURNING (a.attempts->>token.flow::text)::integer INTO number;
        END IF;
        INSERT INTO counterfoil.auth_email_attempts (
            receipt_id, user_id, flow, attempt_number, decision, email, normalized_email, mailbox,
            supersedes_receipt_id, policy_snapshot, options, correlation_id, created_at, scope, brand,
            external_user_id)
        SELECT gen_random_uuid(), r.user_id, r.flow, number, 'invalidated', r.email,
            r.normalized_email, r.mailbox, r.receipt_id, '{"cause": "restored"}', '{}', correlation,
            clock_timestamp(), r.scope, r.brand, r.external_user_id
        FROM counterfoil.auth_email_attempts r WHERE r.receipt_id = token.receipt_id;

        -- The address may have been held so that this token could restore it.
        DELETE FROM counterfoil.addresses a USING counterfoil.auth_email_attempts r
        WHERE r.receipt_id = token.receipt_id AND a.normalized_email = r.normalized_email
            AND a.user_id = token.user_id AND a.held_until IS NOT NULL;
    END LOOP;
    RETURN json_build_object('last', last, 'revoked', revoked);
END $$;
