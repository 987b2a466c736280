import { rendered, type RenderingRequest } from "./content.js";
import { UsageError } from "./errors.js";
import { brandPath, userRoute, uuid } from "./paths.js";
import type { paths } from "./schema.js";
import { type CallOptions, type ClientOptions, Transport } from "./transport.js";
import type { AnswerOf, Event, Justification, QueryOf, RequestOf, Suppression } from "./types.js";

type UserId = string | number;
type PostPath = { [Path in keyof paths]: paths[Path] extends { post: object } ? Path : never }[keyof paths];
type Raw = string | Uint8Array<ArrayBuffer>;

const PROVIDERS = ["postmark", "sendgrid", "mailgun", "resend"] as const;

/** One method for each JSON route. Fields keep the API's own names. */
export class Counterfoil {
  readonly #transport: Transport;

  constructor(options: ClientOptions) {
    this.#transport = new Transport(options);
  }

  /** A receipt comes back even when nothing is sent, so look at its `decision`. */
  async askForEmail(request: RenderingRequest, options?: CallOptions) {
    return this.#post("/v1/auth-emails", await rendered(request), options);
  }

  /** Uses a link's token or a code, once. Throws `InvalidTokenError` if it is refused. */
  redeemToken(request: RequestOf<"/v1/tokens/redeem", "post">, options?: CallOptions) {
    return this.#post("/v1/tokens/redeem", request, options);
  }

  /** Answers as `redeemToken` would, and leaves the link usable. */
  inspectToken(request: RequestOf<"/v1/tokens/inspect", "post">, options?: CallOptions) {
    return this.#post("/v1/tokens/inspect", request, options);
  }

  /** Needs no key. */
  consumeVerification(request: RequestOf<"/v1/email-verifications/consume", "post">, options?: CallOptions) {
    return this.#post("/v1/email-verifications/consume", request, options);
  }

  /** Needs no key, and answers alike for every address. */
  resendVerification(request: RequestOf<"/v1/email-verifications/resend", "post">, options?: CallOptions) {
    return this.#post("/v1/email-verifications/resend", request, options);
  }

  async getReceipt(receiptId: string, options?: CallOptions): Promise<AnswerOf<"/v1/receipts/{receipt_id}", "get">> {
    return this.#transport.send({ method: "GET", path: `/v1/receipts/${uuid("receiptId", receiptId)}` }, options);
  }

  /** Ends the link and the code of one email. */
  async revokeReceipt(
    receiptId: string,
    options?: CallOptions,
  ): Promise<AnswerOf<"/v1/receipts/{receipt_id}/revoke", "post">> {
    return this.#transport.send(
      { method: "POST", path: `/v1/receipts/${uuid("receiptId", receiptId)}/revoke` },
      options,
    );
  }

  /** The email as today's templates render it, with a dummy link and code. */
  async previewEmail(
    receiptId: string,
    options?: CallOptions,
  ): Promise<AnswerOf<"/v1/receipts/{receipt_id}/preview", "get">> {
    return this.#transport.send(
      { method: "GET", path: `/v1/receipts/${uuid("receiptId", receiptId)}/preview` },
      options,
    );
  }

  /** Asks for the same email again, and returns the new receipt. */
  async resendEmail(
    receiptId: string,
    request: Justification = {},
    options?: CallOptions,
  ): Promise<AnswerOf<"/v1/receipts/{receipt_id}/resend", "post">> {
    const path = `/v1/receipts/${uuid("receiptId", receiptId)}/resend`;
    return this.#transport.send({ method: "POST", path, json: request }, options);
  }

  /** The newest emails to a domain that are deferred, have failed or have bounced. */
  lookUpDomain(
    request: RequestOf<"/v1/domains/lookup", "post">,
    query?: QueryOf<"/v1/domains/lookup", "post">,
    options?: CallOptions,
  ): Promise<AnswerOf<"/v1/domains/lookup", "post">> {
    return this.#transport.send({ method: "POST", path: "/v1/domains/lookup", json: request, query }, options);
  }

  /** Creates the user, or changes the fields that are named. */
  async putUser(
    userId: UserId,
    update: RequestOf<"/v1/users/{user_id}", "put">,
    options?: CallOptions,
  ): Promise<AnswerOf<"/v1/users/{user_id}", "put">> {
    return this.#transport.send({ method: "PUT", ...userRoute(userId), json: update }, options);
  }

  async getUser(userId: UserId, options?: CallOptions): Promise<AnswerOf<"/v1/users/{user_id}", "get">> {
    return this.#transport.send({ method: "GET", ...userRoute(userId) }, options);
  }

  lookUpUser(request: RequestOf<"/v1/users/lookup", "post">, options?: CallOptions) {
    return this.#post("/v1/users/lookup", request, options);
  }

  /** Up to 1,000 at a time. Each has its own result. */
  importUsers(request: RequestOf<"/v1/users/batch", "post">, options?: CallOptions) {
    return this.#post("/v1/users/batch", request, options);
  }

  async revokeTokens(
    userId: UserId,
    request: RequestOf<"/v1/users/{user_id}/revoke", "post"> = {},
    options?: CallOptions,
  ): Promise<AnswerOf<"/v1/users/{user_id}/revoke", "post">> {
    return this.#transport.send({ method: "POST", ...userRoute(userId, "/revoke"), json: request }, options);
  }

  async eraseUser(userId: UserId, options?: CallOptions): Promise<void> {
    await this.#transport.send({ method: "DELETE", ...userRoute(userId) }, options);
  }

  async getTimeline(
    userId: UserId,
    query?: QueryOf<"/v1/users/{user_id}/timeline", "get">,
    options?: CallOptions,
  ): Promise<AnswerOf<"/v1/users/{user_id}/timeline", "get">> {
    return this.#transport.send({ method: "GET", ...userRoute(userId, "/timeline"), query }, options);
  }

  /** One page of everything that is stored about the user. */
  async exportUser(
    userId: UserId,
    query?: QueryOf<"/v1/users/{user_id}/export", "get">,
    options?: CallOptions,
  ): Promise<AnswerOf<"/v1/users/{user_id}/export", "get">> {
    return this.#transport.send({ method: "GET", ...userRoute(userId, "/export"), query }, options);
  }

  /** The emails that belong to no user of Counterfoil's, by `email` or by `external_user_id`. */
  getAddressTimeline(
    request: RequestOf<"/v1/addresses/timeline", "post">,
    query?: QueryOf<"/v1/addresses/timeline", "post">,
    options?: CallOptions,
  ): Promise<AnswerOf<"/v1/addresses/timeline", "post">> {
    return this.#transport.send({ method: "POST", path: "/v1/addresses/timeline", json: request, query }, options);
  }

  exportAddress(
    request: RequestOf<"/v1/addresses/export", "post">,
    query?: QueryOf<"/v1/addresses/export", "post">,
    options?: CallOptions,
  ): Promise<AnswerOf<"/v1/addresses/export", "post">> {
    return this.#transport.send({ method: "POST", path: "/v1/addresses/export", json: request, query }, options);
  }

  async eraseAddress(request: RequestOf<"/v1/addresses/erase", "post">, options?: CallOptions): Promise<void> {
    await this.#post("/v1/addresses/erase", request, options);
  }

  search(request: RequestOf<"/v1/search", "post">, options?: CallOptions) {
    return this.#post("/v1/search", request, options);
  }

  /** Store `next_cursor`, and give it as `after` next time, to see each event once. */
  listEvents(query?: QueryOf<"/v1/events", "get">, options?: CallOptions): Promise<AnswerOf<"/v1/events", "get">> {
    return this.#transport.send({ method: "GET", path: "/v1/events", query }, options);
  }

  listSuppressions(
    query?: QueryOf<"/v1/suppressions", "get">,
    options?: CallOptions,
  ): Promise<AnswerOf<"/v1/suppressions", "get">> {
    return this.#transport.send({ method: "GET", path: "/v1/suppressions", query }, options);
  }

  addSuppression(request: RequestOf<"/v1/suppressions", "post">, options?: CallOptions) {
    return this.#post("/v1/suppressions", request, options);
  }

  lookUpSuppressions(request: RequestOf<"/v1/suppressions/lookup", "post">, options?: CallOptions) {
    return this.#post("/v1/suppressions/lookup", request, options);
  }

  /** Lifts every entry for an address, and says what came of the providers' own lists. */
  liftAddress(request: RequestOf<"/v1/suppressions/lift", "post">, options?: CallOptions) {
    return this.#post("/v1/suppressions/lift", request, options);
  }

  async liftSuppression(id: string, { reason, ...options }: Justification & CallOptions = {}): Promise<void> {
    await this.#transport.send(
      { method: "DELETE", path: `/v1/suppressions/${uuid("id", id)}`, json: { reason } },
      options,
    );
  }

  /** Creates a brand, or replaces all of its values. */
  async putBrand(
    name: string,
    values: RequestOf<"/v1/brands/{name}", "put">,
    options?: CallOptions,
  ): Promise<AnswerOf<"/v1/brands/{name}", "put">> {
    return this.#transport.send({ method: "PUT", path: brandPath(name), json: values }, options);
  }

  async getBrand(name: string, options?: CallOptions): Promise<AnswerOf<"/v1/brands/{name}", "get">> {
    return this.#transport.send({ method: "GET", path: brandPath(name) }, options);
  }

  /** Also revokes its keys, and skips its unsent emails. */
  async deleteBrand(name: string, options?: CallOptions): Promise<void> {
    await this.#transport.send({ method: "DELETE", path: brandPath(name) }, options);
  }

  listBrands(query?: QueryOf<"/v1/brands", "get">, options?: CallOptions): Promise<AnswerOf<"/v1/brands", "get">> {
    return this.#transport.send({ method: "GET", path: "/v1/brands", query }, options);
  }

  whoAmI(options?: CallOptions): Promise<AnswerOf<"/v1/whoami", "get">> {
    return this.#transport.send({ method: "GET", path: "/v1/whoami" }, options);
  }

  /** Needs an admin key, as do the next three. The `secret` is shown this once. */
  createKey(request: RequestOf<"/v1/keys", "post">, options?: CallOptions) {
    return this.#post("/v1/keys", request, options);
  }

  listKeys(query?: QueryOf<"/v1/keys", "get">, options?: CallOptions): Promise<AnswerOf<"/v1/keys", "get">> {
    return this.#transport.send({ method: "GET", path: "/v1/keys", query }, options);
  }

  async revokeKey(id: string, { reason, ...options }: Justification & CallOptions = {}): Promise<void> {
    await this.#transport.send({ method: "DELETE", path: `/v1/keys/${uuid("id", id)}`, json: { reason } }, options);
  }

  listAuditEntries(query?: QueryOf<"/v1/audit", "get">, options?: CallOptions): Promise<AnswerOf<"/v1/audit", "get">> {
    return this.#transport.send({ method: "GET", path: "/v1/audit", query }, options);
  }

  /** Says what became of an email. */
  reportDelivery(report: RequestOf<"/v1/feedback", "post">, options?: CallOptions) {
    return this.#post("/v1/feedback", report, options);
  }

  /** Passes on a provider's webhook, raw or parsed. */
  async forwardWebhook(
    provider: (typeof PROVIDERS)[number],
    body: Raw | object,
    options?: CallOptions,
  ): Promise<AnswerOf<"/v1/feedback", "post">> {
    if (!PROVIDERS.includes(provider)) throw new UsageError(`provider must be one of ${PROVIDERS.join(", ")}`);
    const isRaw = typeof body === "string" || ArrayBuffer.isView(body);
    const raw = { body: isRaw ? (body as Raw) : JSON.stringify(body), type: "application/json" };
    return this.#transport.send({ method: "POST", path: `/v1/feedback/${provider}`, raw }, options);
  }

  /** Passes on a bounce or an abuse report, as it arrived by mail. */
  forwardReportEmail(message: Raw, options?: CallOptions): Promise<AnswerOf<"/v1/feedback/email", "post">> {
    const raw = { body: message, type: "message/rfc822" };
    return this.#transport.send({ method: "POST", path: "/v1/feedback/email", raw }, options);
  }

  getStats(query?: QueryOf<"/v1/stats", "get">, options?: CallOptions): Promise<AnswerOf<"/v1/stats", "get">> {
    return this.#transport.send({ method: "GET", path: "/v1/stats", query }, options);
  }

  doctor(options?: CallOptions): Promise<AnswerOf<"/v1/doctor", "get">> {
    return this.#transport.send({ method: "GET", path: "/v1/doctor" }, options);
  }

  /** Succeeds while the service can use its database. */
  health(options?: CallOptions): Promise<AnswerOf<"/healthz", "get">> {
    return this.#transport.send({ method: "GET", path: "/healthz" }, options);
  }

  /** Succeeds whenever the process answers. */
  liveness(options?: CallOptions): Promise<AnswerOf<"/livez", "get">> {
    return this.#transport.send({ method: "GET", path: "/livez" }, options);
  }

  /** Every event so far, oldest first. */
  async *events(query?: QueryOf<"/v1/events", "get">, options?: CallOptions): AsyncGenerator<Event> {
    for await (const page of pages(query, (next) => this.listEvents(next, options))) yield* page.events;
  }

  async *suppressions(query?: QueryOf<"/v1/suppressions", "get">, options?: CallOptions): AsyncGenerator<Suppression> {
    for await (const page of pages(query, (next) => this.listSuppressions(next, options))) yield* page.suppressions;
  }

  async *brands(query?: QueryOf<"/v1/brands", "get">, options?: CallOptions) {
    for await (const page of pages(query, (next) => this.listBrands(next, options))) yield* page.brands;
  }

  async *keys(query?: QueryOf<"/v1/keys", "get">, options?: CallOptions) {
    for await (const page of pages(query, (next) => this.listKeys(next, options))) yield* page.keys;
  }

  async *auditEntries(query?: QueryOf<"/v1/audit", "get">, options?: CallOptions) {
    for await (const page of pages(query, (next) => this.listAuditEntries(next, options))) yield* page.entries;
  }

  /** Every receipt of the user, newest first. */
  async *timeline(userId: UserId, query?: QueryOf<"/v1/users/{user_id}/timeline", "get">, options?: CallOptions) {
    for await (const page of pages(query, (next) => this.getTimeline(userId, next, options))) yield* page.receipts;
  }

  async *addressTimeline(
    request: RequestOf<"/v1/addresses/timeline", "post">,
    query?: QueryOf<"/v1/addresses/timeline", "post">,
    options?: CallOptions,
  ) {
    for await (const page of pages(query, (next) => this.getAddressTimeline(request, next, options)))
      yield* page.receipts;
  }

  /** Whole pages, since an export has more than its receipts. */
  userExportPages(userId: UserId, query?: QueryOf<"/v1/users/{user_id}/export", "get">, options?: CallOptions) {
    return pages(query, (next) => this.exportUser(userId, next, options));
  }

  addressExportPages(
    request: RequestOf<"/v1/addresses/export", "post">,
    query?: QueryOf<"/v1/addresses/export", "post">,
    options?: CallOptions,
  ) {
    return pages(query, (next) => this.exportAddress(request, next, options));
  }

  #post<Path extends PostPath>(
    path: Path,
    json: RequestOf<Path, "post">,
    options?: CallOptions,
  ): Promise<AnswerOf<Path, "post">> {
    return this.#transport.send({ method: "POST", path, json }, options);
  }
}

/** The feed's cursor is never null. At its end it stays where it was. */
async function* pages<Query extends { after?: string | null }, Page extends { next_cursor?: string | null }>(
  query: Query | undefined,
  read: (query: Query) => Promise<Page>,
): AsyncGenerator<Page> {
  for (let after = query?.after; ;) {
    const page = await read({ ...query, after } as Query);
    yield page;
    if (!page.next_cursor || page.next_cursor === after) return;
    after = page.next_cursor;
  }
}
