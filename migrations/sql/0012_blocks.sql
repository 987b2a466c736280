ALTER TABLE counterfoil.outbox
    -- When each transport blocked this email, until that is known to be the recipient's own block.
    ADD COLUMN IF NOT EXISTS blocked_at jsonb,
    -- Up to this moment it has waited only for its recipient, which is no backlog.
    ADD COLUMN IF NOT EXISTS excused_until timestamptz;

-- The emails that the transport has blocked since it last took one.
ALTER TABLE counterfoil.circuits ADD COLUMN IF NOT EXISTS blocks jsonb;

-- When each transport was last found to be at fault for its blocks. It outlives the circuit, so that
-- a blocked email can still learn of it after the transport has recovered.
CREATE TABLE IF NOT EXISTS counterfoil.blamed_transports (
    name text PRIMARY KEY,
    at timestamptz NOT NULL
);
