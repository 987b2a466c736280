//! Printing a list that the API gave.

use std::io::{self, Write};

use serde_json::Value;

/// One line of JSON for each row, or else the `fields` that any row has, in columns.
pub fn print(rows: &[Value], fields: &[&str], as_json: bool) -> io::Result<()> {
    let mut out = io::stdout().lock();
    if as_json {
        return rows.iter().try_for_each(|row| writeln!(out, "{row}"));
    }
    let column = |field: &&str| {
        let cells = rows.iter().map(|row| cell(field, row[*field].as_str()));
        let cells: Vec<_> = [field.to_uppercase()].into_iter().chain(cells).collect();
        let width = cells.iter().map(|cell| cell.chars().count()).max().unwrap_or_default();
        rows.iter().any(|row| !row[*field].is_null()).then_some((cells, width))
    };
    let columns: Vec<_> = fields.iter().filter_map(column).collect();
    if columns.is_empty() {
        return writeln!(out, "There are none.");
    }
    (0..=rows.len()).try_for_each(|row| {
        let line: String =
            columns.iter().map(|(cells, width)| format!("{:width$}  ", cells[row])).collect();
        writeln!(out, "{}", line.trim_end())
    })
}

fn cell(field: &str, value: Option<&str>) -> String {
    match value {
        Some(time) if field.ends_with("_at") => format!("{}Z", time.get(..19).unwrap_or(time)),
        value => value.unwrap_or("-").to_owned(),
    }
}
