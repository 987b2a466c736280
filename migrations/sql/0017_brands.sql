CREATE TABLE IF NOT EXISTS counterfoil.brands (
    name text COLLATE "C" PRIMARY KEY,
    -- What its tokens carry in place of the name.
    mark text COLLATE "C" NOT NULL UNIQUE,
    -- That of its `public_url`, unless it shares the installation's.
    host text COLLATE "C" UNIQUE,
    -- The bare address of its own `mail_from`.
    sender text,
    settings jsonb NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    updated_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX IF NOT EXISTS brands_by_sender ON counterfoil.brands (sender) WHERE sender IS NOT NULL;
CREATE INDEX IF NOT EXISTS keys_by_brand ON counterfoil.api_keys (brand) WHERE brand IS NOT NULL;

ALTER TABLE counterfoil.audit_entries ADD COLUMN IF NOT EXISTS brand text;
