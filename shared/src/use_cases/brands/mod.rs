//! Brands, whether they are declared or stored.

mod changing;
mod finding;

pub(crate) use changing::{check_is_storable, delete, put};
pub(crate) use finding::PageBrand;

use super::app::App;
use crate::mail::templates::{Preview, PreviewRequest};
use crate::store::brands;
use crate::store::db::DbError;

const MOST_SUGGESTED: i64 = 200;

/// `None` if there is no such title or brand. An empty name is the default brand's.
pub async fn preview(
    app: &App,
    brand: &str,
    request: &PreviewRequest<'_>,
) -> Result<Option<Preview>, DbError> {
    let theme = app.brand(Some(brand).filter(|name| !name.is_empty())).await?;
    Ok(theme.and_then(|theme| theme.preview(request)))
}

/// The first few stored ones, for a form to suggest.
pub async fn some_names(app: &App) -> Result<Vec<String>, DbError> {
    let first = brands::by_name(&app.db, None, MOST_SUGGESTED).await?;
    Ok(first.into_iter().map(|brand| brand.name).collect())
}
