//! Storing and deleting a brand.

use counterfoil_rules::audit::AuditAction;
use counterfoil_rules::brands::{BrandValues, is_name};
use counterfoil_rules::fault::FaultKind::Invalid;
use counterfoil_rules::receipts::DEFAULT_BRAND;

use crate::store::brands::{self, NewBrand, StoredBrand};
use crate::use_cases::app::App;
use crate::use_cases::caller::Caller;
use crate::use_cases::error::Error;

const HOST_IS_TAKEN: Error = Error::Invalid("public_url", "has the host of another brand");

pub(crate) fn check_is_storable(app: &App, name: &str) -> Result<(), Error> {
    if name == DEFAULT_BRAND || app.templates.theme(Some(name)).is_some() {
        return Err(Error::BrandDeclared);
    }
    let form = "must have up to 63 lower-case letters, digits, `-` and `_`, and begin with a letter or a digit";
    if is_name(name) { Ok(()) } else { Err(Error::Invalid("name", form)) }
}

pub(crate) async fn put(
    app: &App,
    caller: Caller<'_>,
    name: &str,
    values: &BrandValues,
) -> Result<StoredBrand, Error> {
    check_is_storable(app, name)?;
    let (brand, faults) = app.settings.brand.stored(name, values);
    if let Some(fault) = faults.into_iter().next() {
        return Err(Error::Faulty(fault));
    }
    let theme = app.templates.theme_for(brand).map_err(|cause| {
        let cause = cause.trim_end_matches(", which LANGUAGES lists");
        Error::Faulty(
            Invalid.of("languages", format!("cannot be served: the installation {cause}")),
        )
    })?;
    let host = theme.brand.host().filter(|_| values.public_url.is_some());
    let host = match host.and_then(|host| app.declared_at(host)) {
        Some(owner) if owner.brand.name().is_some() => return Err(HOST_IS_TAKEN),
        Some(_the_default) => None,
        None => host,
    };
    let sender = theme.brand.mail_from.as_ref().filter(|_| values.mail_from.is_some());
    let new = NewBrand { name, values, host, sender: sender.map(|it| it.email.to_string()) };
    let stored = brands::put(&app.db, &new, &caller.audit(AuditAction::PutBrand)).await?;
    app.brand_cache.forget(name);
    stored.ok_or(HOST_IS_TAKEN)
}

pub(crate) async fn delete(app: &App, caller: Caller<'_>, name: &str) -> Result<(), Error> {
    check_is_storable(app, name)?;
    let revoked = brands::delete(&app.db, name, &caller.audit(AuditAction::DeleteBrand)).await?;
    app.brand_cache.forget(name);
    revoked.ok_or(Error::NotFound("brand"))?.into_iter().for_each(|id| app.key_cache.forget(id));
    Ok(())
}
