export { Counterfoil } from "./client.js";
export * from "./errors.js";
export type { CallOptions, ClientOptions } from "./transport.js";
export type * from "./types.js";
export { verifyWebhook, type Webhook } from "./webhooks.js";
