"""`counterfoil relay`, with real SMTP clients in front and a real SMTP server behind."""
