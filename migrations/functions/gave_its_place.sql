-- Whether an external email was replaced before it was sent, so that another leaves in its stead.
CREATE FUNCTION counterfoil.vN_gave_its_place(
    options jsonb, state counterfoil.delivery_state, reason text)
RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT state = 'skipped' AND reason = 'token_superseded' AND options ? 'external'
$$;
