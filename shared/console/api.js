// The server API as the console uses it. Addresses are relative, so a proxy may mount it under a path.

/**
 * @typedef {Record<string, number>} Counts
 * @typedef {{user_id: string, email: string, state: string, verified_at: ?string, pending_email: ?string, created_at: string}} User
 * @typedef {{id: string, type: string, created_at: string, user_id: ?string, flow: ?string, reason: ?string, correlation_id: ?string}} FeedEvent
 * @typedef {{at: string, outcome: string, reason: ?string, transport: ?string, provider_message_id: ?string, diagnostic: ?string}} SendTry
 * @typedef {{state: string, expires_at: string}} Credential
 * @typedef {{id: string, reason: string, receipt_id: ?string, email: ?string, user_id: ?string, created_at: string, expires_at: ?string, added_by: ?string, actor: ?string}} Suppression
 * @typedef {{created_at: string, flow: ?string, code: string, detail: string, correlation_id: string}} Refusal
 * @typedef {{user_ids: string[], addresses: string[], email: ?string, reference: ?string}} Match
 * @typedef {Match & {matches: Match[], refusals: Refusal[], notes: string[]}} Found
 * @typedef {{transport: string, outcome: string}} ProviderList
 * @typedef {{key: {name: string, role: string, brand: ?string}, actor: ?string, only_send_to: boolean}} Identity
 * @typedef {{id: string, name: string, role: string, brand: ?string, created_at: string, expires_at: ?string, last_used_at: ?string}} StoredKey
 * @typedef {{created_at: string, key: string, actor: ?string, action: string, reason: ?string, user_id?: string, receipt_id?: string, new_receipt_id?: string, suppression_id?: string, target_key?: string, brand?: string}} AuditEntry
 * @typedef {{userId: string} | {email: string}} Subject
 * @typedef {{name: string, paused_since: ?string, reason: ?string}} Transport
 * @typedef {{name: ?string, asked: number, queued: number, sent: number, delivered: number, undelivered: number, opened: number, used: number}} Funnel
 * @typedef {{hour: string, decisions?: Counts, deliveries?: Counts, uses?: Counts, rejections?: Counts, refusals?: Counts}} Hour
 * @typedef {{up_to_seconds: ?number, count: number}} Bucket
 */

/**
 * @typedef {object} Timeline
 * @property {User} [user] unless it is an address's
 * @property {?{external_user_ids: string[]}} library_user
 * @property {string[]} summary
 * @property {Suppression[]} suppressions
 * @property {Receipt[]} receipts
 * @property {Receipt[]} referenced
 * @property {Refusal[]} refusals
 * @property {?string} next_cursor
 */

/**
 * @typedef {object} Receipt
 * @property {string} receipt_id
 * @property {string} flow
 * @property {string} email
 * @property {number} attempt_number
 * @property {string} decision
 * @property {{facts?: {external?: boolean, bound?: boolean}}} policy_snapshot
 * @property {string} created_at
 * @property {?string} [scope]
 * @property {?string} [brand]
 * @property {?string} [external_user_id]
 * @property {?string} [language]
 * @property {?string} [asked_by]
 * @property {boolean} [finished]
 * @property {?{opened_at?: ?string}} token
 * @property {?Credential} link
 * @property {?Credential} code
 * @property {?{state: string, reason: ?string, diagnostic: ?string, tries: SendTry[]}} delivery
 * @property {FeedEvent[]} events
 * @property {string[]} story
 * @property {number[]} referenced_sentences
 */

/**
 * @typedef {object} Stats
 * @property {Hour[]} hours
 * @property {Bucket[]} time_to_send
 * @property {Bucket[]} time_to_delivery
 * @property {number} waiting
 * @property {?number} oldest_due_seconds
 * @property {?string} last_acceptance_at
 * @property {?{at: string, description: string, transport: ?string}} last_refusal
 * @property {Transport[]} transports
 * @property {Funnel[]} flows
 * @property {Funnel[]} brands
 * @property {boolean} complete
 */

const KEY_ITEM = "counterfoil.key";
const PAGE_SIZE = "20";
const TIMEOUT_MS = 15_000;

/** Fired on `window` when the server stops accepting the stored key. */
export const KEY_REFUSED = "counterfoil:key-refused";

export class ApiError extends Error {
  /** @param {number} status 0 when no answer came @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @type {?Identity} */
let identity = null;

export const isUnlocked = () => identity !== null;
/** Whether the key has a brand, and so cannot read what spans brands. */
export const isConfined = () => Boolean(identity?.key.brand);
export const keptKey = () => sessionStorage.getItem(KEY_ITEM);

export function forgetKey() {
  identity = null;
  sessionStorage.removeItem(KEY_ITEM);
}

/** Keeps the key only once the server has accepted it. @param {?string} key null if a proxy adds one */
export async function unlock(key) {
  // fetch throws on these, which would read as a network fault.
  if (/[^ -~]/.test(key ?? "")) throw new ApiError(401, "That key was not accepted.");
  const accepted = /** @type {Identity} */ (await send(key, "GET", "v1/whoami"));
  if (key !== null) sessionStorage.setItem(KEY_ITEM, key);
  identity = accepted;
  return accepted;
}

/** @param {string} query @returns {Promise<Found>} */
export const search = (query) => call("POST", "v1/search", { query });

/** @param {string} userId @returns {Promise<User>} */
export const user = (userId) => call("GET", `v1/users/${encodeURIComponent(userId)}`);

/** @param {Subject} subject @param {?string} after @param {?string} reference @returns {Promise<Timeline>} */
export function timeline(subject, after = null, reference = null) {
  const query = page(after);
  if (reference !== null) query.set("reference", reference);
  return "userId" in subject
    ? call("GET", `v1/users/${encodeURIComponent(subject.userId)}/timeline?${query}`)
    : call("POST", `v1/addresses/timeline?${query}`, subject);
}

/** @param {string} correlationId @returns {Promise<{events: FeedEvent[]}>} */
export const eventsOf = (correlationId) =>
  call("GET", `v1/events?correlation_id=${encodeURIComponent(correlationId)}`);

/** @param {?string} after @returns {Promise<{suppressions: Suppression[], next_cursor: ?string}>} */
export const suppressions = (after) => call("GET", `v1/suppressions?${page(after)}`);

/** @param {string} email @returns {Promise<Suppression[]>} */
export const suppressionsOf = async (email) => (await call("POST", "v1/suppressions/lookup", { email })).suppressions;

/** @param {string} id @param {string} reason @returns {Promise<void>} */
export const liftSuppression = (id, reason) => call("DELETE", `v1/suppressions/${encodeURIComponent(id)}`, { reason });

/** @param {string} email @param {string} reason @returns {Promise<ProviderList[]>} */
export const liftAddress = async (email, reason) => (await call("POST", "v1/suppressions/lift", { email, reason })).providers;

/** @param {string} id @returns {Promise<{subject: string, text: string, html: string}>} */
export const preview = (id) => call("GET", `v1/receipts/${encodeURIComponent(id)}/preview`);

/** @param {string} id @param {string} reason @param {string} idempotencyKey @returns {Promise<Receipt>} */
export const resend = (id, reason, idempotencyKey) =>
  call("POST", `v1/receipts/${encodeURIComponent(id)}/resend`, { reason }, { "Idempotency-Key": idempotencyKey });

/** @param {string} domain @returns {Promise<{receipts: Receipt[]}>} */
export const troubleAt = (domain) => call("POST", "v1/domains/lookup", { domain });

/** @param {?string} after @returns {Promise<{keys: StoredKey[], next_cursor: ?string}>} */
export const keys = (after) => call("GET", `v1/keys?${page(after)}`);

/** @param {object} wanted @returns {Promise<StoredKey & {secret: string}>} */
export const createKey = (wanted) => call("POST", "v1/keys", wanted);

/** @param {string} id @param {string} reason @returns {Promise<void>} */
export const revokeKey = (id, reason) => call("DELETE", `v1/keys/${encodeURIComponent(id)}`, { reason });

/** @param {Record<string, string>} filters @param {?string} after @returns {Promise<{entries: AuditEntry[], next_cursor: ?string}>} */
export const audit = (filters, after) => call("GET", `v1/audit?${new URLSearchParams([...page(after), ...Object.entries(filters)])}`);

/** @param {number} hours @returns {Promise<Stats>} */
export const stats = (hours) => call("GET", `v1/stats?hours=${hours}`);

/** @param {?string} after */
const page = (after) => new URLSearchParams({ limit: PAGE_SIZE, ...(after === null ? {} : { after }) });

/** @param {string} method @param {string} path @param {object} [body] @param {object} [headers] */
async function call(method, path, body, headers) {
  try {
    return await send(keptKey(), method, path, body, headers);
  } catch (error) {
    if (error instanceof ApiError && error.status === 401) window.dispatchEvent(new Event(KEY_REFUSED));
    throw error;
  }
}

/** @param {?string} key @param {string} method @param {string} path @param {object} [body] @param {object} [headers] */
async function send(key, method, path, body, headers) {
  const response = await fetch(path, {
    method,
    headers: { ...headers, ...(key !== null && { Authorization: `Bearer ${key}` }), ...(body && { "Content-Type": "application/json" }) },
    body: body ? JSON.stringify(body) : null,
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => {
    throw new ApiError(0, "Counterfoil did not answer. Check your connection and try again.");
  });
  if (!response.ok) throw new ApiError(response.status, await describeRefusal(response));
  return response.status === 204 ? undefined : response.json();
}

/** @param {Response} response */
async function describeRefusal(response) {
  if (response.status === 401) return "That key was not accepted.";
  // A proxy's error page is not JSON.
  const problem = await response.json().catch(() => ({}));
  const detail = problem.detail ?? `The server answered ${response.status}.`;
  return problem.correlation_id ? `${detail} (correlation id ${problem.correlation_id})` : detail;
}
