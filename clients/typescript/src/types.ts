import type { components, paths } from "./schema.js";

/** Every schema of the API document, by its name there. */
export type Schemas = components["schemas"];

type Json<T> = T extends { content: { "application/json": infer Body } } ? Body : undefined;

/** The JSON that a route takes. */
export type RequestOf<Path extends keyof paths, Method extends keyof paths[Path]> = paths[Path][Method] extends {
  requestBody?: infer Body;
}
  ? Json<NonNullable<Body>>
  : never;

/** The JSON that a route answers with when it succeeds. */
export type AnswerOf<Path extends keyof paths, Method extends keyof paths[Path]> = paths[Path][Method] extends {
  responses: infer Responses;
}
  ? Json<Responses[keyof Responses]>
  : never;

/** The query parameters of a route. */
export type QueryOf<Path extends keyof paths, Method extends keyof paths[Path]> = paths[Path][Method] extends {
  parameters: { query?: infer Query };
}
  ? NonNullable<Query>
  : never;

export type EmailRequest = RequestOf<"/v1/auth-emails", "post"> & { flow: Flow };
export type Content = Schemas["Content"];
export type Receipt = AnswerOf<"/v1/auth-emails", "post">;
export type ReceiptStatus = AnswerOf<"/v1/receipts/{receipt_id}", "get">;
export type Grant = AnswerOf<"/v1/tokens/redeem", "post">;
export type User = AnswerOf<"/v1/users/{user_id}", "get">;
export type Event = Schemas["Event"];
export type Flow = Schemas["Flow"];
export type Problem = Schemas["Problem"];
export type Suppression = Schemas["Suppression"];
export type Justification = Schemas["Justification"];
