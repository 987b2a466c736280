//! `counterfoil explain`: prints the stories that the timeline tells.

use std::collections::HashSet;
use std::io::{self, Write};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::client::Client;

const MARK: &str = "  <- the one you asked about";

#[derive(Clone, Copy)]
enum Whose<'a> {
    User(&'a str),
    Address(&'a str),
}

pub async fn run(query: &str, as_json: bool) -> Result<()> {
    let client = Client::from_environment()?;
    let found: Value = client.post(&["search"], &json!({ "query": query })).await?;
    let reference = found["reference"].as_str();
    let (mut users, mut addresses) = (Vec::new(), Vec::new());
    for user_id in texts(&found["user_ids"]) {
        users.push(whole_timeline(&client, Whose::User(user_id), reference).await?);
    }
    for address in texts(&found["addresses"]) {
        addresses.push(whole_timeline(&client, Whose::Address(address), reference).await?);
    }
    let events = match reference {
        Some(id) => {
            client.get::<Value>(&["events"], &[("correlation_id", id)]).await?["events"].take()
        }
        None => json!([]),
    };
    let mut notes: Vec<_> = texts(&found["notes"]).collect();
    let refusals = &found["refusals"];
    let is_known =
        users.iter().chain(&addresses).chain(items(&events)).chain(items(refusals)).count() > 0;

    let mut out = io::stdout().lock();
    if as_json {
        let all = json!({ "users": users, "addresses": addresses, "refusals": refusals, "events": events });
        writeln!(out, "{all:#}")?;
    } else if is_known {
        notes.iter().try_for_each(|note| writeln!(out, "{note}"))?;
        // The emails to a verified address are in its user's timeline too.
        let told: HashSet<_> = users.iter().flat_map(entries).collect();
        let apart = addresses.iter().filter(|it| !entries(it).is_subset(&told));
        users.iter().chain(apart).try_for_each(|timeline| tell(&mut out, timeline))?;
    }
    drop(out);
    if !is_known && is_blocked(&client, &found["email"]).await? {
        notes.push("The address is blocked now. The console can lift that.");
    }
    ensure!(is_known, "Nothing matches. {}", notes.join(" "));
    Ok(())
}

async fn is_blocked(client: &Client, email: &Value) -> Result<bool> {
    if email.is_null() {
        return Ok(false);
    }
    let found: Value = client.post(&["suppressions", "lookup"], &json!({ "email": email })).await?;
    Ok(items(&found["suppressions"]).next().is_some())
}

async fn whole_timeline(
    client: &Client,
    subject: Whose<'_>,
    reference: Option<&str>,
) -> Result<Value> {
    let read = async |after: Option<&str>| -> Result<Value> {
        let query = [("limit", Some("500")), ("after", after), ("reference", reference)];
        let query: Vec<_> = query.into_iter().filter_map(|(name, it)| Some((name, it?))).collect();
        match subject {
            Whose::User(user_id) => client.get(&["users", user_id, "timeline"], &query).await,
            Whose::Address(email) => {
                client
                    .post_with_query(&["addresses", "timeline"], &query, &json!({ "email": email }))
                    .await
            }
        }
    };
    let mut timeline = read(None).await?;
    while let Value::String(cursor) = timeline["next_cursor"].take() {
        let mut page = read(Some(&cursor)).await?;
        if let Some((all, more)) =
            timeline["receipts"].as_array_mut().zip(page["receipts"].as_array_mut())
        {
            all.append(more);
        }
        timeline["next_cursor"] = page["next_cursor"].take();
    }
    Ok(timeline)
}

/// Oldest first, as a story goes.
fn tell(out: &mut impl Write, timeline: &Value) -> io::Result<()> {
    texts(&timeline["summary"]).try_for_each(|sentence| writeln!(out, "{sentence}"))?;
    let referenced = ids(&timeline["referenced"]);
    for receipt in items(&timeline["receipts"]).rev() {
        let (flow, number) = (text(&receipt["flow"]), &receipt["attempt_number"]);
        let id = text(&receipt["receipt_id"]);
        let mark = if referenced.contains(id) { MARK } else { "" };
        writeln!(out, "\n{flow} #{number}, receipt {id}{mark}")?;
        for (index, sentence) in texts(&receipt["story"]).enumerate() {
            let is_referenced = items(&receipt["referenced_sentences"]).any(|it| it == index);
            writeln!(out, "{} {sentence}", if is_referenced { ">" } else { " " })?;
        }
    }
    for refusal in items(&timeline["refusals"]).rev() {
        let [flow, id, code, detail] =
            ["flow", "correlation_id", "code", "detail"].map(|it| text(&refusal[it]));
        let at = text(&refusal["created_at"]).get(..19).unwrap_or_default().replace('T', " ");
        writeln!(out, "\n{}, request {id}", format!("{flow} refused").trim())?;
        writeln!(out, "  At {at} UTC, the answer was {code}: {detail}.")?;
    }
    writeln!(out)
}

/// The ids of a timeline's receipts and refusals.
fn entries(timeline: &Value) -> HashSet<&str> {
    let refusals = items(&timeline["refusals"]).map(|refusal| text(&refusal["correlation_id"]));
    refusals.chain(ids(&timeline["receipts"])).collect()
}

fn ids(receipts: &Value) -> HashSet<&str> {
    items(receipts).map(|receipt| text(&receipt["receipt_id"])).collect()
}

fn items(list: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    items(list).map(text)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
