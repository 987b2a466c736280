use crate::http::toolkit::Route;

pub(crate) fn routes() -> Vec<Route> {
    Vec::new()
}
