//! The product with its database and mail server.

use std::ops::Deref;

use serde_json::Value;

use super::call::Call;
use super::command::{ADMIN_KEY, API_KEY, Launcher, PUBLIC_URL, SUPPORT_KEY, Settings, TOKEN_KEY};
use super::database::Database;
use super::{Behaviour, Email, Server, Smtp, address_of, column, eventually, json, text};

pub const NO_COOLDOWN: Settings = &[
    ("EMAIL_VERIFICATION_COOLDOWN", "0s"),
    ("PASSWORD_RESET_COOLDOWN", "0s"),
    ("MAGIC_LINK_COOLDOWN", "0s"),
    ("EMAIL_CHANGE_COOLDOWN", "0s"),
];

/// Everything but a running server.
pub struct Stage {
    pub db: Database,
    pub smtp: Smtp,
    pub launcher: Launcher,
}

impl Stage {
    pub async fn new() -> Self {
        let stage = Self::with_mail_down().await;
        stage.smtp.open();
        stage
    }

    pub async fn with_mail_down() -> Self {
        let (db, smtp, mut launcher) =
            (Database::migrated().await, Smtp::closed(), Launcher::bare());
        launcher.set(&[
            ("DATABASE_URL", db.url().as_str()),
            ("SMTP_URL", &smtp.url()),
            ("LISTEN", "127.0.0.1:0"),
            ("API_KEYS", API_KEY),
            ("SUPPORT_KEYS", SUPPORT_KEY),
            ("ADMIN_KEYS", ADMIN_KEY),
            ("TOKEN_KEYS", TOKEN_KEY),
            ("PUBLIC_URL", PUBLIC_URL),
            ("MAIL_FROM", "Acme <hello@sender.test>"),
            ("PRODUCT_NAME", "Acme"),
            ("ALLOWED_REDIRECTS", "https://app.acme.test/account,acme://signed-in"),
            // The two defaults that would only slow down or trip tests about something else.
            ("IP_LIMIT", "off"),
            ("RESPONSE_FLOOR", "0s"),
        ]);
        Self { db, smtp, launcher }
    }

    /// With these files in `TEMPLATES_DIR`.
    pub async fn with_templates(files: &[(&str, &str)]) -> Self {
        let mut stage = Self::new().await;
        for (name, content) in files {
            stage.launcher.write(&format!("templates/{name}"), content);
        }
        stage.launcher.set(&[("TEMPLATES_DIR", "templates")]);
        stage
    }

    pub async fn serve(&self, role: &str, settings: Settings<'_>) -> Server {
        Server::start(self.launcher.command(&["serve", "--role", role], settings)).await
    }

    pub async fn start(self, settings: Settings<'_>) -> App {
        self.start_as("all", settings).await
    }

    pub async fn start_as(mut self, role: &str, settings: Settings<'_>) -> App {
        self.launcher.set(settings);
        App { server: self.serve(role, &[]).await, stage: self }
    }
}

pub struct App {
    pub server: Server,
    pub stage: Stage,
}

impl Deref for App {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

impl App {
    pub async fn start() -> Self {
        Self::with(&[]).await
    }

    pub async fn with(settings: Settings<'_>) -> Self {
        Stage::new().await.start(settings).await
    }

    pub fn db(&self) -> &Database {
        &self.stage.db
    }

    pub fn smtp(&self) -> &Smtp {
        &self.stage.smtp
    }

    pub async fn restart(&mut self, settings: Settings<'_>) {
        self.server.stop().await;
        self.server = self.stage.serve("all", settings).await;
    }

    /// Asks for an email that must be queued, and waits for it.
    pub async fn send(&self, flow: &str, user_id: &str, fields: Value) -> Email {
        self.mailed(self.ask(flow, user_id, fields)).await
    }

    pub async fn mailed(&self, request: Call) -> Email {
        let receipt = request.await.json(201);
        assert_eq!(receipt["decision"], "queued", "{receipt}");
        self.email(text(&receipt["receipt_id"])).await
    }

    /// Creates a user by asking for their verification email.
    pub async fn sign_up(&self, user_id: &str) -> Email {
        self.send(super::VERIFICATION, user_id, json!({"email": address_of(user_id)})).await
    }

    pub async fn email(&self, receipt_id: &str) -> Email {
        eventually("the email", async || {
            self.smtp().received().into_iter().find(|email| email.receipt_id() == receipt_id)
        })
        .await
    }

    /// The email of the user's newest queued receipt in a flow.
    pub async fn newest_email(&self, flow: &str, user_id: &str) -> Email {
        let receipts = self.receipts(user_id).await;
        let newest = receipts.iter().rfind(|it| it["flow"] == flow && it["decision"] == "queued");
        self.email(text(&newest.expect("nothing was queued")["receipt_id"])).await
    }

    /// Creates a user whose verification email bounces, and returns its receipt's id.
    pub async fn bounce(&self, user_id: &str) -> String {
        self.smtp().once(Behaviour::RefuseRecipient("550 5.1.1 No such user"));
        let receipt_id = self.queue(user_id).await;
        self.delivery(&receipt_id, "bounced").await;
        receipt_id
    }

    /// Waits until none of the user's emails is still on its way.
    pub async fn settle(&self, user_id: &str) {
        super::until("every delivery to end", async || {
            let deliveries = column(&self.receipts(user_id).await.into(), "delivery");
            deliveries.iter().all(|it| it["state"] != "pending" && it["state"] != "sending")
        })
        .await;
    }
}
