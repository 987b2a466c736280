-- Makes the people of population.sql an auth library's: each has had one external reset, which has
-- since expired. Only here may a receipt be rewritten.
SET session_replication_role = replica;
UPDATE counterfoil.email_verification_tokens
SET address = user_id || '@example.com', user_id = NULL, flow = 'password_reset', expires_at = created_at;
UPDATE counterfoil.auth_email_attempts
SET external_user_id = user_id, user_id = NULL, flow = 'password_reset';
INSERT INTO counterfoil.addressees (normalized_email, attempts, wrong_codes)
SELECT normalized_email, '{"password_reset": 1}', '{}' FROM counterfoil.users;
