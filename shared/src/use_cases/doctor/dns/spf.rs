//! The two faults for which RFC 7208 has receivers throw a domain's SPF away.

use counterfoil_rules::checks::Check;

use super::lookups::{Dns, Unreachable};

const MOST_LOOKUPS: usize = 10;

pub(super) async fn fault(dns: &Dns, domain: &str) -> Result<Option<Check>, Unreachable> {
    let records = records_of(dns, domain).await?;
    let (mut terms, mut ending) = (Vec::new(), None);
    for term in records.iter().flat_map(|record| terms_of(record)) {
        if name_of(term) == "all" {
            ending.get_or_insert(term);
        } else if !terms.contains(&term) {
            terms.push(term);
        }
    }
    let (mut kept, mut left_out, mut spent) = (vec!["v=spf1"], Vec::new(), 0);
    for term in terms {
        let cost = cost_of(dns, term).await?;
        if spent + cost <= MOST_LOOKUPS {
            spent += cost;
            kept.push(term);
        } else {
            left_out.push(term);
        }
    }
    let detail = match records.len() {
        count @ 2.. => format!("{domain} has {count} SPF records, so receivers use none."),
        _ if left_out.is_empty() => return Ok(None),
        _ => format!(
            "The SPF record of {domain} takes more than ten look-ups, so receivers do not use it."
        ),
    };
    let redirects = kept.iter().any(|term| name_of(term) == "redirect");
    kept.extend(ending.or((!redirects).then_some("~all")));
    let mut remedy = format!("Have just this one: {domain} TXT \"{}\"", kept.join(" "));
    if !left_out.is_empty() {
        remedy += &format!(
            ". It leaves out {}, whose mail needs a subdomain of its own.",
            left_out.join(" ")
        );
    }
    Ok(Some(Check::warning("dns_spf", detail, &remedy)))
}

async fn records_of(dns: &Dns, domain: &str) -> Result<Vec<String>, Unreachable> {
    let mut records = dns.texts(domain).await?;
    records
        .retain(|text| text.split(' ').next().is_some_and(|it| it.eq_ignore_ascii_case("v=spf1")));
    records.sort();
    Ok(records)
}

/// Nothing after `all` is evaluated.
fn terms_of(record: &str) -> impl Iterator<Item = &str> {
    let terms: Vec<_> = record.split_whitespace().skip(1).collect();
    let all = terms.iter().position(|term| name_of(term) == "all");
    let is_overruled = move |term: &&str| all.is_some() && name_of(term) == "redirect";
    terms
        .into_iter()
        .take(all.map_or(usize::MAX, |place| place + 1))
        .filter(move |it| !is_overruled(it))
}

fn name_of(term: &str) -> String {
    let name = term.trim_start_matches(['+', '-', '~', '?']).split([':', '=', '/']).next();
    name.unwrap_or_default().to_ascii_lowercase()
}

/// Counting stops past the limit, so a loop ends too.
async fn cost_of(dns: &Dns, term: &str) -> Result<usize, Unreachable> {
    let (mut waiting, mut cost) = (vec![term.to_owned()], 0);
    while let Some(term) = waiting.pop().filter(|_| cost <= MOST_LOOKUPS) {
        let name = name_of(&term);
        cost +=
            usize::from(matches!(&*name, "a" | "mx" | "ptr" | "exists" | "include" | "redirect"));
        // One with a macro depends on the message.
        let target = term.split_once([':', '=']).map(|it| it.1).filter(|it| !it.contains('%'));
        if let Some(target) = target.filter(|_| matches!(&*name, "include" | "redirect")) {
            let included = records_of(dns, target).await?;
            waiting.extend(included.iter().take(1).flat_map(|it| terms_of(it)).map(str::to_owned));
        }
    }
    Ok(cost)
}
