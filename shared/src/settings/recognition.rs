//! The `[[recognize]]` tables.

use counterfoil_rules::content::Recognition;
use counterfoil_rules::flows::{FlowName, Flows, Recipient};
use counterfoil_rules::requests::LONGEST_TTL_SECONDS;

use super::declarations::Table;
use super::values;

pub(super) fn read(table: &mut Table, flows: &Flows) -> Option<Recognition> {
    let lacks = [
        (!table.has("link") && !table.has("subject"), "needs `link` or `subject`"),
        (!table.has("flow"), "needs `flow`"),
        (!table.has("ttl"), "needs `ttl`, as long as that software's link or code lasts"),
    ];
    lacks.iter().filter(|(applies, _)| *applies).for_each(|(_, cause)| table.complain(cause));
    let flow = table.get("flow", |name| {
        let flow = flows.named(&FlowName::new(name.to_owned()))?;
        if flow.sent_to == Recipient::FormerAddress {
            return Err("cannot be this flow, which a confirmed change sends by itself".into());
        }
        Ok(flow.name.clone())
    });
    let ttl = table.get("ttl", |text| {
        Some(values::duration(text)?)
            .filter(|ttl| (1..=LONGEST_TTL_SECONDS).contains(&ttl.as_secs()))
            .ok_or_else(|| "must be from 1s to 30d".into())
    });
    let subject = table.get("subject", |text| {
        if text.is_empty() { Err("must not be empty".into()) } else { values::line(text) }
    });
    Some(Recognition { link: table.get("link", str::parse), subject, flow: flow?, ttl: ttl? })
}
