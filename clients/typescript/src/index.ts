export { Counterfoil } from "./client.js";
export type { Render, Rendered, RenderingRequest, StandIns } from "./content.js";
export * from "./errors.js";
export type { CallOptions, ClientOptions } from "./transport.js";
export type * from "./types.js";
export { verifyWebhook, type Webhook } from "./webhooks.js";
