const LANGUAGE_TAG = /^[a-z]{2,3}([-_][a-z\d]{2,8}){0,3}$/i;

/** For the languages of the built-in emails. */
const CHANGE_TO: Record<string, (address: string) => string> = {
  de: (address) => `E-Mail-Adresse in ${address} ändern`,
  es: (address) => `Cambiar tu dirección de correo a ${address}`,
  fr: (address) => `Remplacer votre adresse e-mail par ${address}`,
  ja: (address) => `メールアドレスを ${address} に変更`,
  pt: (address) => `Alterar seu endereço de e-mail para ${address}`,
};

/** The user's own `locale` field, if the application has one, or else the browser's first choice. */
export function localeOf(user: object | null, headers: Headers | undefined): string | undefined {
  const stored = user && "locale" in user && typeof user.locale === "string" ? user.locale : "";
  const accepted = (headers?.get("accept-language") ?? "").split(",", 20).map((entry) => {
    const [tag = "", weight = "1"] = entry.split(/;\s*q=/i);
    return { tag: tag.trim(), weight: Number(weight) };
  });
  const wanted = accepted.filter(({ weight }) => weight > 0).sort((one, other) => other.weight - one.weight);
  // Anyone can send any header, and one that is malformed must not cost the email.
  return [stored, ...wanted.map(({ tag }) => tag)].find((tag) => LANGUAGE_TAG.test(tag))?.replaceAll("_", "-");
}

/** What the owner of the present address is asked to approve. */
export function changeOfAddress(newEmail: string, locale = "en"): string {
  const language = locale.toLowerCase().replace(/-.*/, "");
  return CHANGE_TO[language]?.(newEmail) ?? `Change your email address to ${newEmail}`;
}
