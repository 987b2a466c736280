-- Where mail to a normalized address lands: +tags are dropped, and at Gmail so are dots.
CREATE FUNCTION counterfoil.vN_mailbox_of(address text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    person text := split_part(split_part(address, '@', 1), '+', 1);
    host text := split_part(address, '@', 2);
BEGIN
    RETURN CASE WHEN host IN ('gmail.com', 'googlemail.com')
        THEN replace(person, '.', '') || '@gmail.com' ELSE person || '@' || host END;
END $$;
