-- When an email is no longer worth sending. It is null in older rows, where the token's expiry counts.
ALTER TABLE counterfoil.outbox ADD COLUMN expires_at timestamptz;

-- Which text of each function is in force, and the schema version that it came with.
CREATE TABLE counterfoil.functions (
    name text PRIMARY KEY,
    checksum bytea NOT NULL,
    version integer NOT NULL
);
