import type { Content, RequestOf } from "./types.js";

/** What to write where the link and the code go. Counterfoil puts the real ones in their place. */
export interface StandIns {
  link: string;
  code: string;
}

export type Rendered = Omit<Content, keyof StandIns>;
export type Render = (standIns: StandIns) => Rendered | Promise<Rendered>;

type Fields = RequestOf<"/v1/auth-emails", "post">;

/** A request whose `content` may be a function that renders it. */
export type RenderingRequest = Omit<Fields, "content"> & { content?: Fields["content"] | Render };

/** The stand-ins are random, so that no name in the email can hold one and carry the link away. */
export async function rendered({ content, ...fields }: RenderingRequest): Promise<Fields> {
  if (typeof content !== "function") return content ? { ...fields, content } : fields;
  const standIns = { link: standIn(), code: standIn() };
  return { ...fields, content: { ...(await content({ ...standIns })), ...standIns } };
}

/** Digits alone, which survive a renderer that changes the case of a heading. */
function standIn(): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(40)), (byte) => byte % 10).join("");
}
