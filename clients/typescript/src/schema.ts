// Generated from docs/openapi.json by `npm run generate`. Do not edit.

export interface paths {
    "/healthz": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Check that the database answers, takes writes and has a usable schema */
        get: operations["health"];
    };
    "/livez": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Check that the process answers, without asking the database */
        get: operations["liveness"];
    };
    "/v1/addresses/erase": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Erase an address's receipts that have no user */
        post: operations["eraseAddress"];
    };
    "/v1/addresses/export": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read everything about an address's receipts that have no user */
        post: operations["exportAddress"];
    };
    "/v1/addresses/timeline": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read an address's receipts that have no user
         * @description A support key may call this too.
         */
        post: operations["getAddressTimeline"];
    };
    "/v1/audit": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read the audit trail, newest first
         * @description Only an admin key may call this.
         */
        get: operations["listAuditEntries"];
    };
    "/v1/auth-emails": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Ask for an email, and get the receipt of the decision */
        post: operations["askForEmail"];
    };
    "/v1/brands": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List the stored brands by name */
        get: operations["listBrands"];
    };
    "/v1/brands/{name}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read a stored brand */
        get: operations["getBrand"];
        /** Create a brand, or replace all of its values */
        put: operations["putBrand"];
        /** Delete a brand and its keys, and skip its unsent emails */
        delete: operations["deleteBrand"];
    };
    "/v1/doctor": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Check the installation, and learn how to mend it
         * @description A support key may call this too.
         */
        get: operations["doctor"];
    };
    "/v1/domains/lookup": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List a domain's newest emails that are deferred, failed or bounced
         * @description A support key may call this too.
         */
        post: operations["lookUpDomain"];
    };
    "/v1/email-verifications/consume": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Verify an address with its link token, or its code */
        post: operations["consumeVerification"];
    };
    "/v1/email-verifications/resend": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Send the verification email again, if the address needs one */
        post: operations["resendVerification"];
    };
    "/v1/events": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Follow the events, oldest first
         * @description A support key may call this too.
         */
        get: operations["listEvents"];
    };
    "/v1/feedback": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Say what became of an email */
        post: operations["reportFeedback"];
    };
    "/v1/feedback/email": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Take a bounce or abuse message, sent as the body with any content type */
        post: operations["emailFeedback"];
    };
    "/v1/feedback/mailgun": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Take Mailgun's webhook */
        post: operations["mailgunFeedback"];
    };
    "/v1/feedback/postmark": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Take Postmark's webhook */
        post: operations["postmarkFeedback"];
    };
    "/v1/feedback/resend": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Take Resend's webhook */
        post: operations["resendFeedback"];
    };
    "/v1/feedback/sendgrid": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Take SendGrid's webhook */
        post: operations["sendgridFeedback"];
    };
    "/v1/keys": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List the stored keys, newest first
         * @description Only an admin key may call this.
         */
        get: operations["listKeys"];
        /**
         * Make a key, whose secret is shown this once
         * @description Only an admin key may call this.
         */
        post: operations["createKey"];
    };
    "/v1/keys/{id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Have every process refuse a key within 10 seconds
         * @description Only an admin key may call this.
         */
        delete: operations["revokeKey"];
    };
    "/v1/receipts/{receipt_id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read a receipt, with what became of its token and its email
         * @description A support key may call this too.
         */
        get: operations["getReceipt"];
    };
    "/v1/receipts/{receipt_id}/preview": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Render a receipt's email, with a dummy link and code
         * @description A support key may call this too.
         */
        get: operations["previewEmail"];
    };
    "/v1/receipts/{receipt_id}/resend": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Ask for a receipt's email again, under the same rules
         * @description A support key may call this too.
         */
        post: operations["resendEmail"];
    };
    "/v1/receipts/{receipt_id}/revoke": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** End one email's link and code */
        post: operations["revokeEmail"];
    };
    "/v1/search": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Find users and addresses by an address, an id or a reference
         * @description A support key may call this too.
         */
        post: operations["search"];
    };
    "/v1/stats": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Count decisions, deliveries and uses by hour
         * @description A support key may call this too.
         */
        get: operations["getStats"];
    };
    "/v1/suppressions": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List the addresses that are suppressed, newest first
         * @description A support key may call this too.
         */
        get: operations["listSuppressions"];
        /** Stop mail to an address until the entry is lifted */
        post: operations["addSuppression"];
    };
    "/v1/suppressions/lift": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Let mail go to an address again, here and at the providers
         * @description A support key may call this too.
         */
        post: operations["liftAddress"];
    };
    "/v1/suppressions/lookup": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List the entries in force for one address
         * @description A support key may call this too.
         */
        post: operations["lookUpSuppressions"];
    };
    "/v1/suppressions/{id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Let mail go to this entry's address again
         * @description A support key may call this too.
         */
        delete: operations["liftSuppression"];
    };
    "/v1/tokens/inspect": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Learn what redeeming a link token would answer */
        post: operations["inspectToken"];
    };
    "/v1/tokens/redeem": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Use a link token or a code, once */
        post: operations["redeemToken"];
    };
    "/v1/users/batch": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Create the users that are new, and change no other unless told to */
        post: operations["importUsers"];
    };
    "/v1/users/lookup": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Find the user whose present address this is
         * @description A support key may call this too.
         */
        post: operations["lookUpUser"];
    };
    "/v1/users/{user_id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read a user
         * @description A support key may call this too.
         */
        get: operations["getUser"];
        /** Create or update a user */
        put: operations["putUser"];
        /** Erase a user */
        delete: operations["eraseUser"];
    };
    "/v1/users/{user_id}/export": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read everything that is stored about a user */
        get: operations["exportUser"];
    };
    "/v1/users/{user_id}/revoke": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Revoke a user's live tokens */
        post: operations["revokeTokens"];
    };
    "/v1/users/{user_id}/timeline": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read a user's receipts, newest first, each with its events and its story
         * @description A support key may call this too.
         */
        get: operations["getTimeline"];
    };
    "/v1/whoami": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Learn which key is calling, and for whom
         * @description A support key may call this too.
         */
        get: operations["whoAmI"];
    };
}
export type webhooks = Record<string, never>;
export interface components {
    schemas: {
        Acknowledgement: {
            message: string;
            status: string;
        };
        /**
         * @description One ASCII mailbox, spelt as it was given. It deserializes unchecked, for stored rows only:
         *     what a caller sends is parsed.
         * @example someone@example.com
         */
        Address: string;
        AddressAndReason: {
            /** @example someone@example.com */
            email: string;
            /** @description For the audit trail. Any address in it is masked. */
            reason?: string | null;
        };
        AddressExport: components["schemas"]["ExportPage"] & {
            email: components["schemas"]["Address"] | null;
        };
        AddressRequest: {
            /** @example someone@example.com */
            email: string;
        };
        AddressTimeline: components["schemas"]["History"] & {
            email: components["schemas"]["Address"] | null;
        };
        /** @description Either `email` or `external_user_id`. */
        AddressedRequest: {
            /** @description Only this brand's emails, where `default` is the installation's own. */
            brand?: string | null;
            /** @example someone@example.com */
            email?: string | null;
            external_user_id?: components["schemas"]["ExternalUserId"] | null;
        };
        Advice: {
            action: components["schemas"]["Remedy"];
            flow: components["schemas"]["Flow"];
            /**
             * Format: date-time
             * @description Until then it would not work.
             */
            not_before?: string | null;
            /**
             * Format: uuid
             * @description The email to use or to wait for, or the request to repeat.
             */
            receipt_id: string;
        };
        ApiKey: {
            /** @description If set, the key sees nothing of any other brand. */
            brand: string | null;
            /**
             * Format: uuid
             * @description Null for a key from a setting.
             */
            id: string | null;
            name: string;
            role: components["schemas"]["KeyRole"];
        };
        Attachment: {
            base64: string;
            /** @description For an inline image, to which the HTML refers as `cid:` and this. */
            content_id?: string | null;
            content_type: string;
            filename: string;
        };
        AuditAction: ("search" | "read_user" | "read_timeline" | "read_receipt" | "read_events" | "read_suppressions" | "look_up_domain" | "preview" | "export" | "erase" | "suppress" | "lift_suppression" | "resend" | "create_key" | "revoke_key" | "put_brand" | "delete_brand") | components["schemas"]["LaterValue"];
        AuditEntry: {
            /** @description The brand that was stored or deleted. */
            brand?: string | null;
            /**
             * Format: uuid
             * @description What a resend led to.
             */
            new_receipt_id?: string | null;
            /**
             * Format: uuid
             * @description For an address that has no user, one of its receipts.
             */
            receipt_id?: string | null;
            /** Format: uuid */
            suppression_id?: string | null;
            /** @description The name of the key that was created or revoked. */
            target_key?: string | null;
            /** Format: uuid */
            target_key_id?: string | null;
            user_id?: components["schemas"]["UserId"] | null;
        } & {
            action: components["schemas"]["AuditAction"];
            /** @description The request's `X-Actor` header, which is the caller's claim. */
            actor?: string | null;
            /** Format: uuid */
            correlation_id: string;
            /** Format: date-time */
            created_at: string;
            /** Format: uuid */
            id: string;
            /** @description The name of the key that called. */
            key: string;
            /**
             * Format: uuid
             * @description Null for a key from a setting.
             */
            key_id?: string | null;
            reason?: string | null;
        };
        AuditPage: {
            entries: components["schemas"]["AuditEntry"][];
            next_cursor?: string | null;
        };
        AuthEmailRequest: {
            /** @description A secret of the asking browser, which redeeming the link or code will then need. */
            binding?: string | null;
            /** @description One that is stored, or that `counterfoil.toml` declares. */
            brand?: string | null;
            /** @description The end user's IP address, to count against the limit. */
            client_ip?: string | null;
            content?: components["schemas"]["Content"] | null;
            /** @description Up to 2 KiB, which the grant returns. */
            data?: {
                [key: string]: unknown;
            } | null;
            /** @example someone@example.com */
            email?: string | null;
            /** @description For a notice that is sent for another system, to `email` alone. */
            external?: boolean | null;
            /** @description Another system's code, which is printed as it is. */
            external_code?: string | null;
            /** @description Another system's link, to which the confirm page's button leads. */
            external_link?: string | null;
            external_user_id?: components["schemas"]["ExternalUserId"] | null;
            flow?: components["schemas"]["Flow"] | null;
            /** @description The sender's display name. The address is always the brand's. */
            from_name?: string | null;
            /** @description For `email_verification` with `redirect_url`: pass the unused token on. */
            hand_over?: boolean | null;
            /** @description The application's own page. The token joins its query, or replaces `{token}`. */
            link_url?: string | null;
            /** @description A BCP 47 tag, a POSIX name or a whole `Accept-Language` value. */
            locale?: string | null;
            method?: components["schemas"]["Method"] | null;
            /** @description For `email_change`. */
            new_email?: string | null;
            /** @description Where the confirm page leads afterwards. */
            redirect_url?: string | null;
            /** @description An address, alone or as `Name <address>`, or up to ten with commas between. */
            reply_to?: string | null;
            /** @description What a proof or a notice is about, such as `team:7`. */
            scope?: string | null;
            /** @description For `magic_link` with `email` alone: also write to an address that no user has. */
            sign_up?: boolean | null;
            /** @description An IANA name, in which the email shows its times. */
            time_zone?: string | null;
            /**
             * Format: int64
             * @description This email's lifetime, in place of the flow's.
             */
            ttl_seconds?: number | null;
            /** @description As `link_url`, for the undo email of an `email_change`. */
            undo_link_url?: string | null;
            user_id?: (string | number) | null;
            /** @description Up to 20 values for the email's text, each cut to 2,000 characters. */
            variables?: {
                [key: string]: components["schemas"]["Variable"];
            } | null;
            /** @description With an external email: whether that system's user has verified the address. */
            verified?: boolean | null;
        };
        BatchRow: {
            /** @example someone@example.com */
            email: string;
            suspended?: boolean | null;
            user_id: string | number;
            /** Format: date-time */
            verified_at?: string | null;
        };
        Brand: {
            /** @description Beside `ALLOWED_REDIRECTS`, for this brand's emails alone. */
            allowed_redirects?: string[] | null;
            app_url?: string | null;
            /** @example #2454d6 */
            brand_color?: string | null;
            dark_logo_url?: string | null;
            footer?: string | null;
            /** @description As `LANGUAGES`. */
            languages?: string[] | null;
            logo_url?: string | null;
            /** @description Without it, the address is the installation's, and the name is `product_name`. */
            mail_from?: string | null;
            product_name?: string | null;
            /** @description Where its links lead. No other brand may have that host. */
            public_url?: string | null;
            reply_to?: string | null;
            /**
             * @description Its own cap within `SEND_BUDGET`.
             * @example 500/24h
             */
            send_budget?: string | null;
            support_url?: string | null;
        } & {
            /** Format: date-time */
            created_at: string;
            name: string;
            /** Format: date-time */
            updated_at: string;
        };
        BrandPage: {
            brands: components["schemas"]["Brand"][];
            next_cursor?: string | null;
        };
        /**
         * @description What is left out, or null, comes from the installation. An empty string means none, for any but
         *     the first three.
         */
        BrandValues: {
            /** @description Beside `ALLOWED_REDIRECTS`, for this brand's emails alone. */
            allowed_redirects?: string[] | null;
            app_url?: string | null;
            /** @example #2454d6 */
            brand_color?: string | null;
            dark_logo_url?: string | null;
            footer?: string | null;
            /** @description As `LANGUAGES`. */
            languages?: string[] | null;
            logo_url?: string | null;
            /** @description Without it, the address is the installation's, and the name is `product_name`. */
            mail_from?: string | null;
            product_name?: string | null;
            /** @description Where its links lead. No other brand may have that host. */
            public_url?: string | null;
            reply_to?: string | null;
            /**
             * @description Its own cap within `SEND_BUDGET`.
             * @example 500/24h
             */
            send_budget?: string | null;
            support_url?: string | null;
        };
        Bucket: {
            /** Format: int64 */
            count: number;
            /**
             * Format: int32
             * @description Null for the last, which has no bound.
             */
            up_to_seconds?: number | null;
        };
        Check: {
            detail: string;
            name: string;
            /** @description Null when all is well. */
            remedy?: string | null;
            status: components["schemas"]["CheckStatus"];
        };
        CheckStatus: ("ok" | "warning" | "failed") | components["schemas"]["LaterValue"];
        /** @description What came of taking an address off a provider's own list. From the least telling to the most. */
        Clearing: ("unsupported" | "not_listed" | "cleared" | "not_allowed" | "kept" | "failed") | components["schemas"]["LaterValue"];
        Code: ("invalid_request" | "invalid_email" | "redirect_not_allowed" | "invalid_token" | "unauthorized" | "forbidden" | "not_found" | "method_not_allowed" | "request_timeout" | "idempotency_conflict" | "email_taken" | "email_mismatch" | "brand_declared" | "payload_too_large" | "unsupported_media_type" | "rate_limited" | "internal" | "unavailable") | components["schemas"]["LaterValue"];
        /** @description Either `token`, or `email` and `code`. */
        ConsumeRequest: {
            code?: string | null;
            email?: string | null;
            token?: string | null;
        };
        /** @description An email that is sent as it is, in place of the templates. */
        Content: {
            attachments?: components["schemas"]["Attachment"][] | null;
            /** @description The same, for the code. */
            code?: string | null;
            /** @description `Message-ID`, `In-Reply-To`, `References`, `List-*` and `X-*`. */
            headers?: {
                [key: string]: string;
            } | null;
            html?: string | null;
            /** @description A random stand-in of 24 to 128 letters and digits, written wherever the link goes. */
            link?: string | null;
            subject: string;
            /** @description If it is left out, it is made from `html`. */
            text?: string | null;
        };
        CreatedKey: components["schemas"]["StoredKey"] & {
            /** @description Only its hash is stored. */
            secret: string;
        };
        CredentialState: ("live" | "used" | "expired" | "superseded" | "revoked" | "locked") | components["schemas"]["LaterValue"];
        CredentialStatus: {
            /** Format: date-time */
            expires_at: string;
            /** @description Only a code can be `locked`, by too many wrong ones. */
            state: components["schemas"]["CredentialState"];
        };
        Decision: ("queued" | "invalidated" | "suppressed_suspended" | "suppressed_already_verified" | "suppressed_email_taken" | "suppressed_address_policy" | "suppressed_undeliverable" | "suppressed_cooldown" | "suppressed_rate_limit" | "suppressed_budget") | components["schemas"]["LaterValue"];
        DeliveryState: ("pending" | "sending" | "sent" | "delivered" | "bounced" | "complained" | "failed" | "skipped") | components["schemas"]["LaterValue"];
        DeliveryStatus: {
            diagnostic?: components["schemas"]["Diagnostic"] | null;
            reason?: string | null;
            state: components["schemas"]["DeliveryState"];
            tries: components["schemas"]["TryStatus"][];
        };
        /** @description What a receiving server or a provider said, masked. */
        Diagnostic: string;
        DoctorReport: {
            checks: components["schemas"]["Check"][];
        };
        DomainLookup: {
            /**
             * @description Or any address at it.
             * @example example.com
             */
            domain: string;
        };
        Event: {
            /**
             * Format: uuid
             * @description The `X-Request-Id` of the cause. For a delivery, that of the request for the email.
             */
            correlation_id: string;
            /** Format: date-time */
            created_at: string;
            flow?: components["schemas"]["Flow"] | null;
            /** Format: uuid */
            id: string;
            /** @description The decision, the refusal's reason or code, or the provider's. */
            reason?: string | null;
            /** Format: uuid */
            receipt_id?: string | null;
            type: components["schemas"]["EventType"];
            user_id?: components["schemas"]["UserId"] | null;
        };
        EventPage: {
            events: components["schemas"]["Event"][];
            /** @description Always present: pass it as `after` to resume, now or later. */
            next_cursor: string;
        };
        EventType: ("verification_requested" | "verification_consumed" | "verification_replayed" | "verification_rejected" | "user_verified" | "user_suspended" | "user_unsuspended" | "user_deleted" | "email_changed" | "email_change_undone" | "delivery_sent" | "delivery_deferred" | "delivery_delivered" | "delivery_bounced" | "delivery_complained" | "delivery_failed" | "delivery_skipped" | "link_opened" | "request_refused") | components["schemas"]["LaterValue"];
        ExportPage: {
            next_cursor?: string | null;
            /** @description Newest first. */
            receipts: components["schemas"]["ExportedReceipt"][];
            /** @description The newest 100 requests that got an error and no receipt. */
            refusals: components["schemas"]["RefusedRequest"][];
            suppressions: components["schemas"]["Suppression"][];
        };
        /** @description Each field is named, so that a secret which joins the options later stays out. */
        ExportedReceipt: components["schemas"]["ReceiptStatus"] & {
            data?: {
                [key: string]: unknown;
            } | null;
            events: components["schemas"]["Event"][];
            /** @description Those of a finished email are part of its content, which no route shows. */
            from_name?: string | null;
            link_url?: string | null;
            locale?: string | null;
            new_email?: components["schemas"]["Address"] | null;
            redirect_url?: string | null;
            reply_to: components["schemas"]["NamedAddress"][];
            time_zone?: string | null;
            undo_link_url?: string | null;
            variables: {
                [key: string]: string;
            };
        };
        /** @description An auth library's own id for a person. An integer is accepted, and returned as a string. */
        ExternalUserId: string | number;
        FeedbackCounts: {
            applied: number;
            /** @description Repeats, events of other kinds, and reports about other mail. */
            ignored: number;
        };
        /** @description Give `receipt_id` or `provider_message_id`. */
        FeedbackRequest: {
            /** @description What the receiving server said. It is masked, and kept with the receipt. */
            diagnostic?: string | null;
            email?: components["schemas"]["Address"] | null;
            provider_message_id?: string | null;
            /** Format: uuid */
            receipt_id?: string | null;
            type: components["schemas"]["FeedbackType"];
        };
        /**
         * @description `bounced` means that the mailbox does not exist, and `failed` any other cause.
         * @enum {string}
         */
        FeedbackType: "delivered" | "delayed" | "bounced" | "failed" | "complained";
        /**
         * @description A flow that `counterfoil.toml` declares, or one of email_verification, password_reset, magic_link, email_change, email_change_undo, invitation, address_confirmation, step_up, account_deletion, password_changed, sign_in_method_changed, new_sign_in, account_exists, other_email.
         * @example email_verification
         * @example password_reset
         * @example magic_link
         * @example email_change
         * @example email_change_undo
         * @example invitation
         * @example address_confirmation
         * @example step_up
         * @example account_deletion
         * @example password_changed
         * @example sign_in_method_changed
         * @example new_sign_in
         * @example account_exists
         * @example other_email
         */
        Flow: string;
        FormerAddress: {
            /** @description In lower case. */
            email: components["schemas"]["Address"];
            /** Format: date-time */
            left_at: string;
        };
        /** @description `user_ids` and `addresses` are those of all the `matches`, in order. */
        Found: {
            /**
             * @description Those that have receipts or refusals without a user, in lower case. For an external user's
             *     id, the addresses that they have had.
             */
            addresses: components["schemas"]["Address"][];
            email?: components["schemas"]["Address"] | null;
            /**
             * Format: uuid
             * @description The receipt id or correlation id that the query led to. A timeline can point it out.
             */
            reference?: string | null;
            /** @description At most 100 for each address or id. */
            user_ids: components["schemas"]["UserId"][];
        } & {
            /** @description One for each address or id in the query that led somewhere new, the surest first. */
            matches: components["schemas"]["Match"][];
            /** @description What can be known of whatever matches nobody. The wording may change. */
            notes: string[];
            /** @description The refused requests that the query led to, newest first. */
            refusals: components["schemas"]["RefusedRequest"][];
        };
        Funnel: {
            /** Format: int64 */
            asked: number;
            /** Format: int64 */
            delivered: number;
            name?: string | null;
            /**
             * Format: int64
             * @description External links whose button was pressed.
             */
            opened: number;
            /** Format: int64 */
            queued: number;
            /** Format: int64 */
            sent: number;
            /**
             * Format: int64
             * @description Bounced or failed.
             */
            undelivered: number;
            /** Format: int64 */
            used: number;
        };
        Granted: {
            brand?: string | null;
            data?: {
                [key: string]: unknown;
            } | null;
            /** @description The address that the email went to. */
            email: components["schemas"]["Address"];
            flow: components["schemas"]["Flow"];
            /** @description Whether this use is what proved the address. */
            newly_verified: boolean;
            /** Format: uuid */
            receipt_id: string;
            redirect_url?: string | null;
            scope?: string | null;
            user_id: components["schemas"]["UserId"] | null;
        };
        History: {
            /** @description What the summary advises, for each flow and scope in which something would help. */
            advice: components["schemas"]["Advice"][];
            library_user?: components["schemas"]["LibraryUser"] | null;
            next_cursor?: string | null;
            receipts: components["schemas"]["TimelineEntry"][];
            /** @description The receipts that `reference` is about, whether or not they are on this page. */
            referenced: components["schemas"]["TimelineEntry"][];
            /** @description The newest 100 requests that got an error and no receipt, newest first, on every page. */
            refusals: components["schemas"]["RefusedRequest"][];
            /** @description Sentences about the whole history, on every page. Their wording may change. */
            summary: string[];
            /** @description What blocks the address now, and those that the person has had or asked for. */
            suppressions: components["schemas"]["Suppression"][];
        };
        Hour: {
            decisions: {
                [key: string]: number;
            };
            deliveries: {
                [key: string]: number;
            };
            /** Format: date-time */
            hour: string;
            /** @description The requests for an email that got an error, by its code. */
            refusals: {
                [key: string]: number;
            };
            /** @description The rejected uses, by reason. */
            rejections: {
                [key: string]: number;
            };
            uses: {
                [key: string]: number;
            };
        };
        ImportResult: ("created" | "exists" | "verified" | "refused") | components["schemas"]["LaterValue"];
        ImportedBatch: {
            results: components["schemas"]["ImportedRow"][];
        };
        ImportedRow: {
            code?: components["schemas"]["Code"] | null;
            detail?: string | null;
            result: components["schemas"]["ImportResult"];
            user_id?: components["schemas"]["UserId"] | null;
        };
        InspectRequest: {
            binding?: string | null;
            flow: components["schemas"]["Flow"];
            scope?: string | null;
            token: string;
        };
        Justification: {
            /** @description For the audit trail. Any address in it is masked. */
            reason?: string | null;
        };
        KeyPage: {
            keys: components["schemas"]["StoredKey"][];
            next_cursor?: string | null;
        };
        KeyRole: ("application" | "support" | "feedback" | "metrics" | "admin") | components["schemas"]["LaterValue"];
        LastRefusal: {
            /** Format: date-time */
            at: string;
            /** @description The reason in words, which may change. */
            description: string;
            reason?: string | null;
            transport?: string | null;
        };
        /** @description Someone whose account an auth library keeps. */
        LibraryUser: {
            /** @description Empty if the library gave none. */
            external_user_ids: components["schemas"]["ExternalUserId"][];
        };
        Lifted: {
            /** @description One for each transport. */
            providers: components["schemas"]["ProviderList"][];
            /** @description Counterfoil's own entries, which are now gone. */
            suppressions: components["schemas"]["Suppression"][];
        };
        Match: {
            /**
             * @description Those that have receipts or refusals without a user, in lower case. For an external user's
             *     id, the addresses that they have had.
             */
            addresses: components["schemas"]["Address"][];
            email?: components["schemas"]["Address"] | null;
            /**
             * Format: uuid
             * @description The receipt id or correlation id that the query led to. A timeline can point it out.
             */
            reference?: string | null;
            /** @description At most 100 for each address or id. */
            user_ids: components["schemas"]["UserId"][];
        };
        /**
         * @description What an email carries.
         * @enum {string}
         */
        Method: "link" | "code" | "both";
        NamedAddress: {
            email: components["schemas"]["Address"];
            name?: string | null;
        };
        NewKey: {
            /** @description For an application or support key that is to see nothing of any other brand. */
            brand?: string | null;
            /** Format: date-time */
            expires_at?: string | null;
            /** @description Whose it is, as receipts and the audit trail will show it. */
            name: string;
            role: components["schemas"]["KeyRole"];
        };
        Problem: {
            /**
             * Format: uuid
             * @description The `X-Request-Id` of the request that was first given this answer.
             */
            correlation_id: string;
            holder_state?: components["schemas"]["UserState"] | null;
            holder_user_id?: components["schemas"]["UserId"] | null;
            reason?: components["schemas"]["Reason"] | null;
            /** Format: uuid */
            receipt_id?: string | null;
            user_id?: components["schemas"]["UserId"] | null;
        } & {
            code: components["schemas"]["Code"];
            detail: string;
            /** Format: int32 */
            status: number;
            title: string;
        };
        ProviderList: {
            outcome: components["schemas"]["Clearing"];
            transport: string;
        };
        /** @description As the provider documents it. */
        ProviderWebhook: unknown;
        /** @description Why a link or a code was refused. */
        Reason: ("unknown" | "expired" | "used" | "superseded" | "revoked" | "wrong_flow" | "wrong_code" | "too_many_tries" | "binding_mismatch" | "user_suspended" | "email_taken" | "scope_mismatch") | components["schemas"]["LaterValue"];
        Receipt: {
            /** @description The name of the key whose request caused this receipt. A public route has none. */
            asked_by?: string | null;
            /**
             * Format: int32
             * @description Always 0 for a key with a brand, since it counts across brands.
             */
            attempt_number: number;
            brand?: string | null;
            /**
             * Format: uuid
             * @description The `X-Request-Id` of the request that caused this receipt.
             */
            correlation_id: string;
            /** Format: date-time */
            created_at: string;
            decision: components["schemas"]["Decision"];
            did_you_mean?: string | null;
            email: components["schemas"]["Address"];
            external_user_id?: components["schemas"]["ExternalUserId"] | null;
            /** @description True if the request brought its own content, which no route shows. */
            finished?: boolean | null;
            flow: components["schemas"]["Flow"];
            /** @description The language that the email is written in. */
            language?: string | null;
            normalized_email: string;
            /** @description The `rules` in force and the `facts` that they were applied to, or a revocation's `cause`. */
            policy_snapshot: Record<string, unknown>;
            /** Format: uuid */
            receipt_id: string;
            /** Format: int64 */
            retry_after_seconds?: number | null;
            scope?: string | null;
            /** Format: uuid */
            supersedes_receipt_id?: string | null;
            user_id: components["schemas"]["UserId"] | null;
        };
        ReceiptList: {
            receipts: components["schemas"]["ReceiptStatus"][];
        };
        /** @description `token` and `delivery` are null unless the email was queued. */
        ReceiptStatus: components["schemas"]["Receipt"] & {
            delivery?: components["schemas"]["DeliveryStatus"] | null;
            token?: components["schemas"]["TokenStatus"] | null;
        };
        /** @description Either `token`, or `code` with `user_id` or `email`. */
        RedeemRequest: {
            binding?: string | null;
            /** @description The end user's IP address, to count against the limit. */
            client_ip?: string | null;
            code?: string | null;
            /** @description The user's present address, or the address that the email went to. */
            email?: string | null;
            flow: components["schemas"]["Flow"];
            /** @description What the email is about. A code is looked for in that scope alone. */
            scope?: string | null;
            token?: string | null;
            user_id?: (string | number) | null;
        };
        RefusedRequest: {
            /** @description The `code` of the error that the caller got. */
            code: string;
            /** Format: uuid */
            correlation_id: string;
            /** Format: date-time */
            created_at: string;
            detail: string;
            flow?: components["schemas"]["Flow"] | null;
        };
        Remedy: ("use_link" | "use_code" | "wait_for_email" | "ask_again" | "lift_block") | components["schemas"]["LaterValue"];
        RenderedEmail: {
            html: string;
            subject: string;
            text: string;
        };
        ResendRequest: {
            /** @example someone@example.com */
            email: string;
        };
        Revocation: {
            /** @description Every flow but `email_change_undo` when absent. */
            flows?: components["schemas"]["Flow"][] | null;
        };
        Revoked: {
            revoked: number;
        };
        Search: {
            /**
             * @description An address or an id, or a piece of text that holds one.
             * @example someone@example.com
             */
            query: string;
        };
        Stats: {
            /**
             * @description Over the whole period. The emails without a brand have a null name. Past the hundred
             *     busiest, brands are summed as `(all others)`.
             */
            brands: components["schemas"]["Funnel"][];
            /** @description False while the newest events have yet to be counted. */
            complete: boolean;
            /** @description Over the whole period. */
            flows: components["schemas"]["Funnel"][];
            /** @description Oldest first. An hour in which nothing happened is left out. */
            hours: components["schemas"]["Hour"][];
            /** Format: date-time */
            last_acceptance_at?: string | null;
            last_refusal?: components["schemas"]["LastRefusal"] | null;
            /**
             * Format: double
             * @description How long the oldest of those has waited since its request.
             */
            oldest_due_seconds: number;
            /** @description From the request until the provider reported delivery. */
            time_to_delivery: components["schemas"]["Bucket"][];
            /** @description From the request until the provider took the email. */
            time_to_send: components["schemas"]["Bucket"][];
            /** @description In order of preference. */
            transports: components["schemas"]["TransportState"][];
            /**
             * Format: int64
             * @description Emails that are queued and not yet sent.
             */
            waiting: number;
        };
        StoredKey: {
            brand?: string | null;
            /** Format: date-time */
            created_at: string;
            /** Format: date-time */
            expires_at?: string | null;
            /** Format: uuid */
            id: string;
            /**
             * Format: date-time
             * @description To within a minute.
             */
            last_used_at?: string | null;
            name: string;
            role: components["schemas"]["KeyRole"];
        };
        Suppression: {
            /** @description That request's `X-Actor` header. */
            actor?: string | null;
            /** @description For a `manual` entry, the name of the key that added it. */
            added_by?: string | null;
            /** @description The brands that a complaint was about. Null for an entry that holds for all of them. */
            brands?: string[] | null;
            /** Format: date-time */
            created_at: string;
            email?: components["schemas"]["Address"] | null;
            /** Format: date-time */
            expires_at?: string | null;
            /** Format: uuid */
            id: string;
            reason: components["schemas"]["SuppressionReason"];
            /**
             * Format: uuid
             * @description Null for a `manual` entry.
             */
            receipt_id?: string | null;
            user_id?: components["schemas"]["UserId"] | null;
        };
        SuppressionList: {
            suppressions: components["schemas"]["Suppression"][];
        };
        SuppressionPage: {
            next_cursor?: string | null;
            suppressions: components["schemas"]["Suppression"][];
        };
        SuppressionReason: ("bounce" | "complaint" | "manual") | components["schemas"]["LaterValue"];
        Timeline: components["schemas"]["History"] & {
            user: components["schemas"]["User"];
        };
        TimelineEntry: components["schemas"]["ReceiptStatus"] & {
            code?: components["schemas"]["CredentialStatus"] | null;
            events: components["schemas"]["Event"][];
            link?: components["schemas"]["CredentialStatus"] | null;
            /** @description The indexes in `story` of the sentences about the request that `reference` names. */
            referenced_sentences: number[];
            /** @description The above in sentences. Their wording may change. */
            story: string[];
        };
        TokenState: ("live" | "used" | "expired" | "superseded" | "revoked") | components["schemas"]["LaterValue"];
        TokenStatus: {
            /**
             * Format: date-time
             * @description When it was used, superseded or revoked.
             */
            ended_at?: string | null;
            /** Format: date-time */
            expires_at: string;
            /**
             * Format: date-time
             * @description When the button that leads to an external link was first pressed.
             */
            opened_at?: string | null;
            state: components["schemas"]["TokenState"];
            /** Format: int32 */
            wrong_tries: number;
        };
        TransportState: {
            name: string;
            /**
             * Format: date-time
             * @description Null unless it is paused.
             */
            paused_since?: string | null;
            /** @description Why it is paused, in words that may change. */
            reason?: string | null;
        };
        TryOutcome: ("accepted" | "refused" | "unknown") | components["schemas"]["LaterValue"];
        TryStatus: {
            /** Format: date-time */
            at: string;
            diagnostic?: components["schemas"]["Diagnostic"] | null;
            outcome: components["schemas"]["TryOutcome"];
            provider_message_id?: string | null;
            reason?: string | null;
            /** @description The name of the transport that was tried. Null for a try made by an earlier release. */
            transport?: string | null;
        };
        User: {
            /** Format: date-time */
            created_at: string;
            email: components["schemas"]["Address"];
            pending_email?: components["schemas"]["Address"] | null;
            state: components["schemas"]["UserState"];
            /**
             * Format: date-time
             * @description Until when a change of address can be undone. Do not delete the account meanwhile.
             */
            undo_until?: string | null;
            user_id: components["schemas"]["UserId"];
            /** Format: date-time */
            verified_at?: string | null;
        };
        UserBatch: {
            /** @description Each row is judged by itself, so that a bad one stops no other. */
            users: components["schemas"]["BatchRow"][];
            /** @description Also verifies a user who exists, if the row has their address and a `verified_at`. */
            verify_existing?: boolean | null;
        };
        UserExport: components["schemas"]["ExportPage"] & {
            /** @description Those that are about no email, such as a suspension. Only the first page has them. */
            events: components["schemas"]["Event"][];
            former_addresses: components["schemas"]["FormerAddress"][];
            user: components["schemas"]["User"];
        };
        UserId: string;
        UserLookup: {
            /** @example someone@example.com */
            email: string;
        };
        UserState: ("unverified" | "verified" | "suspended") | components["schemas"]["LaterValue"];
        UserUpdate: {
            /**
             * @description Required to create. A new address makes the user unverified and revokes their tokens.
             * @example someone@example.com
             */
            email?: string | null;
            suspended?: boolean | null;
            verified?: boolean | null;
        };
        /** @description A number stands for its text, and a null is left out. */
        Variable: (string | null) | number;
        WhoAmI: {
            /** @description The request's `X-Actor` header. */
            actor?: string | null;
            key: components["schemas"]["ApiKey"];
            /** @description Whether `ONLY_SEND_TO` is on, as it is in staging. */
            only_send_to: boolean;
        };
        LaterValue: string & {};
    };
    responses: {
        /** @description Not carried out; `code` says why */
        Problem: {
            headers: {
                [name: string]: unknown;
            };
            content: {
                "application/problem+json": components["schemas"]["Problem"];
            };
        };
    };
    parameters: never;
    requestBodies: never;
    headers: never;
    pathItems: never;
}
export type $defs = Record<string, never>;
export interface operations {
    health: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Acknowledgement"];
                };
            };
        };
    };
    liveness: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Acknowledgement"];
                };
            };
        };
    };
    eraseAddress: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["AddressedRequest"];
            };
        };
        responses: {
            /** @description Done */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
        };
    };
    exportAddress: {
        parameters: {
            query?: {
                limit?: number;
                after?: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["AddressedRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AddressExport"];
                };
            };
        };
    };
    getAddressTimeline: {
        parameters: {
            query?: {
                limit?: number;
                after?: string;
                reference?: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["AddressedRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AddressTimeline"];
                };
            };
        };
    };
    listAuditEntries: {
        parameters: {
            query?: {
                limit?: number;
                after?: string;
                key?: string;
                action?: components["schemas"]["AuditAction"];
                user_id?: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AuditPage"];
                };
            };
        };
    };
    askForEmail: {
        parameters: {
            query?: never;
            header?: {
                "Idempotency-Key"?: string;
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["AuthEmailRequest"];
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Receipt"];
                };
            };
        };
    };
    listBrands: {
        parameters: {
            query?: {
                limit?: number;
                after?: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["BrandPage"];
                };
            };
        };
    };
    getBrand: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Brand"];
                };
            };
        };
    };
    putBrand: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["BrandValues"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Brand"];
                };
            };
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Brand"];
                };
            };
        };
    };
    deleteBrand: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Done */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
        };
    };
    doctor: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["DoctorReport"];
                };
            };
        };
    };
    lookUpDomain: {
        parameters: {
            query?: {
                limit?: number;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["DomainLookup"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ReceiptList"];
                };
            };
        };
    };
    consumeVerification: {
        parameters: {
            query?: never;
            header?: {
                "Idempotency-Key"?: string;
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ConsumeRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Acknowledgement"];
                };
            };
        };
    };
    resendVerification: {
        parameters: {
            query?: never;
            header?: {
                "Idempotency-Key"?: string;
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ResendRequest"];
            };
        };
        responses: {
            /** @description Success */
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Acknowledgement"];
                };
            };
        };
    };
    listEvents: {
        parameters: {
            query?: {
                limit?: number;
                after?: string;
                type?: components["schemas"]["EventType"];
                user_id?: string;
                correlation_id?: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["EventPage"];
                };
            };
        };
    };
    reportFeedback: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["FeedbackRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["FeedbackCounts"];
                };
            };
        };
    };
    emailFeedback: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["FeedbackCounts"];
                };
            };
        };
    };
    mailgunFeedback: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ProviderWebhook"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["FeedbackCounts"];
                };
            };
        };
    };
    postmarkFeedback: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ProviderWebhook"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["FeedbackCounts"];
                };
            };
        };
    };
    resendFeedback: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ProviderWebhook"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["FeedbackCounts"];
                };
            };
        };
    };
    sendgridFeedback: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ProviderWebhook"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["FeedbackCounts"];
                };
            };
        };
    };
    listKeys: {
        parameters: {
            query?: {
                limit?: number;
                after?: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["KeyPage"];
                };
            };
        };
    };
    createKey: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewKey"];
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["CreatedKey"];
                };
            };
        };
    };
    revokeKey: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["Justification"];
            };
        };
        responses: {
            /** @description Done */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
        };
    };
    getReceipt: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                receipt_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ReceiptStatus"];
                };
            };
        };
    };
    previewEmail: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                receipt_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["RenderedEmail"];
                };
            };
        };
    };
    resendEmail: {
        parameters: {
            query?: never;
            header?: {
                "Idempotency-Key"?: string;
            };
            path: {
                receipt_id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["Justification"];
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Receipt"];
                };
            };
        };
    };
    revokeEmail: {
        parameters: {
            query?: never;
            header?: {
                "Idempotency-Key"?: string;
            };
            path: {
                receipt_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Revoked"];
                };
            };
        };
    };
    search: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Search"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Found"];
                };
            };
        };
    };
    getStats: {
        parameters: {
            query?: {
                hours?: number;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Stats"];
                };
            };
        };
    };
    listSuppressions: {
        parameters: {
            query?: {
                limit?: number;
                after?: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SuppressionPage"];
                };
            };
        };
    };
    addSuppression: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["AddressAndReason"];
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Suppression"];
                };
            };
        };
    };
    liftAddress: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["AddressAndReason"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Lifted"];
                };
            };
        };
    };
    lookUpSuppressions: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["AddressRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SuppressionList"];
                };
            };
        };
    };
    liftSuppression: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["Justification"];
            };
        };
        responses: {
            /** @description Done */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
        };
    };
    inspectToken: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["InspectRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Granted"];
                };
            };
        };
    };
    redeemToken: {
        parameters: {
            query?: never;
            header?: {
                "Idempotency-Key"?: string;
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["RedeemRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Granted"];
                };
            };
        };
    };
    importUsers: {
        parameters: {
            query?: never;
            header?: {
                "Idempotency-Key"?: string;
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["UserBatch"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ImportedBatch"];
                };
            };
        };
    };
    lookUpUser: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["UserLookup"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["User"];
                };
            };
        };
    };
    getUser: {
        parameters: {
            query?: never;
            header?: {
                "X-User-Id"?: string;
            };
            path: {
                user_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["User"];
                };
            };
        };
    };
    putUser: {
        parameters: {
            query?: never;
            header?: {
                "X-User-Id"?: string;
            };
            path: {
                user_id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["UserUpdate"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["User"];
                };
            };
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["User"];
                };
            };
        };
    };
    eraseUser: {
        parameters: {
            query?: never;
            header?: {
                "X-User-Id"?: string;
            };
            path: {
                user_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Done */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
        };
    };
    exportUser: {
        parameters: {
            query?: {
                limit?: number;
                after?: string;
            };
            header?: {
                "X-User-Id"?: string;
            };
            path: {
                user_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["UserExport"];
                };
            };
        };
    };
    revokeTokens: {
        parameters: {
            query?: never;
            header?: {
                "X-User-Id"?: string;
                "Idempotency-Key"?: string;
            };
            path: {
                user_id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Revocation"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Revoked"];
                };
            };
        };
    };
    getTimeline: {
        parameters: {
            query?: {
                limit?: number;
                after?: string;
                reference?: string;
            };
            header?: {
                "X-User-Id"?: string;
            };
            path: {
                user_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Timeline"];
                };
            };
        };
    };
    whoAmI: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["WhoAmI"];
                };
            };
        };
    };
}
