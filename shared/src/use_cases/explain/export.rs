//! Everything that is stored about a person, for an access request. It holds no credential or hash.

use std::collections::BTreeMap;

use counterfoil_rules::addresses::{Address, NamedAddress};
use counterfoil_rules::api_keys::Confinement;
use counterfoil_rules::events::Event;
use counterfoil_rules::users::UserView;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::TimelineSubject;
use super::timeline::confine;
use crate::store::addressed::Addressed;
use crate::store::db::DbError;
use crate::store::events;
use crate::store::export::{self, FormerAddress, WholeReceipt};
use crate::store::receipts::ReceiptStatus;
use crate::store::refusals::{self, RefusedRequest};
use crate::store::suppressions::{self, Suppression};
use crate::store::timeline::{self, Cursor};
use crate::use_cases::app::App;

#[derive(Serialize, ToSchema)]
pub(crate) struct UserExport {
    user: UserView,
    former_addresses: Vec<FormerAddress>,
    /// Those that are about no email, such as a suspension. Only the first page has them.
    events: Vec<Event>,
    #[serde(flatten)]
    page: ExportPage,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct AddressExport {
    /// For an external user, where their newest email went, and null if there is none.
    #[schema(required = true)]
    email: Option<Address>,
    #[serde(flatten)]
    page: ExportPage,
}

#[derive(Serialize, ToSchema)]
struct ExportPage {
    suppressions: Vec<Suppression>,
    /// The newest 100 requests that got an error and no receipt.
    refusals: Vec<RefusedRequest>,
    /// Newest first.
    receipts: Vec<ExportedReceipt>,
    next_cursor: Option<String>,
}

/// Each field is named, so that a secret which joins the options later stays out.
#[derive(Serialize, ToSchema)]
struct ExportedReceipt {
    #[serde(flatten)]
    status: ReceiptStatus,
    variables: BTreeMap<String, String>,
    locale: Option<String>,
    time_zone: Option<String>,
    link_url: Option<String>,
    undo_link_url: Option<String>,
    redirect_url: Option<String>,
    /// Those of a finished email are part of its content, which no route shows.
    from_name: Option<String>,
    reply_to: Vec<NamedAddress>,
    /// In an undo email, the address that the account was moved to.
    new_email: Option<Address>,
    #[schema(value_type = Option<BTreeMap<String, Value>>)]
    data: Option<Value>,
    events: Vec<Event>,
}

pub(crate) async fn of_user(
    app: &App,
    user: UserView,
    after: Option<Cursor>,
    limit: i64,
) -> Result<UserExport, DbError> {
    let (db, is_first_page) = (&app.db, after.is_none());
    let mut page = page(app, TimelineSubject::User(&user), after, limit).await?;
    let former_addresses = export::former_addresses(db, &user.user_id).await?;
    for former in &former_addresses {
        let entries = suppressions::of_address(db, &former.email).await?.into_iter();
        page.suppressions.extend(entries.filter(|it| it.user_id.as_ref() == Some(&user.user_id)));
    }
    let events = if is_first_page {
        export::events_without_a_receipt(db, &user.user_id).await?
    } else {
        Vec::new()
    };
    Ok(UserExport { user, former_addresses, events, page })
}

pub(crate) async fn of_addressed(
    app: &App,
    addressed: &Addressed,
    after: Option<Cursor>,
    limit: i64,
    within: Option<&Confinement>,
) -> Result<AddressExport, DbError> {
    let email = addressed.address(&app.db).await?;
    let mut page =
        page(app, TimelineSubject::Addressed(addressed, email.as_ref()), after, limit).await?;
    page.receipts.iter_mut().for_each(|it| confine(within, &mut it.status, &mut it.events));
    if let Some(within) = within {
        page.suppressions =
            page.suppressions.into_iter().filter_map(|it| it.confined(within)).collect();
    }
    Ok(AddressExport { email, page })
}

async fn page(
    app: &App,
    subject: TimelineSubject<'_>,
    after: Option<Cursor>,
    limit: i64,
) -> Result<ExportPage, DbError> {
    let db = &app.db;
    events::place(db).await?;
    let (ids, has_more) = timeline::page(db, &subject.owner(), after, limit).await?;
    let receipts = export::receipts(db, &ids).await?;
    let mut events = events::by_receipt(db, ids).await?;
    let last = receipts.last().filter(|_| has_more).map(|last| &last.status.receipt);
    let next_cursor = last.map(|last| Cursor(last.created_at, last.receipt_id).to_string());

    let mut suppressions = subject.suppressions(db).await?;
    // An entry may stem from an email to another user, who had the address before.
    let own = subject.user().map(|user| &user.user_id);
    for entry in
        suppressions.iter_mut().filter(|it| it.user_id.is_some() && it.user_id.as_ref() != own)
    {
        (entry.user_id, entry.receipt_id) = (None, None);
    }

    let exported = |WholeReceipt { status, options }| ExportedReceipt {
        events: events.remove(&status.receipt.receipt_id).unwrap_or_default(),
        status,
        data: options.parsed_data(),
        variables: options.variables,
        locale: options.locale,
        time_zone: options.time_zone,
        link_url: options.link_url,
        undo_link_url: options.undo_link_url,
        redirect_url: options.redirect_url,
        from_name: options.byline.from_name,
        reply_to: options.byline.reply_to,
        new_email: options.new_email,
    };
    Ok(ExportPage {
        suppressions,
        refusals: refusals::find(db, &subject.refusals(app).await?).await?.listed,
        receipts: receipts.into_iter().map(exported).collect(),
        next_cursor,
    })
}
