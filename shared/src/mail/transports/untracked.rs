//! SES's click tracking would send a link's token through another host, unless the link is marked.

const MARK: &str = "ses:no-track";

/// Marks every link that is not marked yet, also within the comments that only Outlook reads.
pub(super) fn untracked(mut html: &str) -> String {
    let mut marked = String::with_capacity(html.len());
    while let Some(start) = html.find('<') {
        let (before, rest) = html.split_at(start + 1);
        let is_tag = rest.starts_with(|first: char| first.is_ascii_alphabetic());
        let (tag, after) = rest.split_at(if is_tag { length_of_tag(rest) } else { 0 });
        let (name, attributes) = tag.split_at(tag.find(char::is_whitespace).unwrap_or(tag.len()));
        let is_link = ["a", "area"].iter().any(|link| name.eq_ignore_ascii_case(link));
        let is_marked = attributes.split([' ', '\t', '\r', '\n', '=']).any(|word| word == MARK);
        marked.extend([before, name]);
        if is_link && !is_marked {
            marked.extend([" ", MARK]);
        }
        marked.push_str(attributes);
        html = after;
    }
    marked + html
}

/// Up to the `>` that is not within an attribute's quoted value.
fn length_of_tag(text: &str) -> usize {
    let (mut quote, mut previous) = (None, b'<');
    let end = text.bytes().position(|byte| {
        match (quote, byte) {
            (None, b'"' | b'\'') if previous == b'=' => quote = Some(byte),
            (Some(opening), _) if byte == opening => quote = None,
            _ => {}
        }
        if !byte.is_ascii_whitespace() {
            previous = byte;
        }
        quote.is_none() && byte == b'>'
    });
    end.unwrap_or(text.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLES: [&str; 4] = [
        "<p>1 < 2 <a* href=\"x\">Go</a> <A*\nHREF='y'>Go</A></p>",
        "<img alt = \"> <a href=x>\" title=it's><abbr id=a><area* href=x>",
        "<!--[if mso]><a* href=x>it's</a><![endif]-->",
        "<a class=\"b\" ses:no-track href=x><a ses:no-track=\"\" href=y>",
    ];

    #[test]
    fn each_link_is_marked_once_and_nothing_else_changes() {
        for sample in SAMPLES {
            assert_eq!(untracked(&sample.replace('*', "")), sample.replace('*', " ses:no-track"));
        }
    }

    #[test]
    fn fuzz_html_links() {
        let samples = SAMPLES.map(|sample| sample.replace('*', "").replace(MARK, "id"));
        counterfoil_fuzz::text(&samples.each_ref().map(String::as_str), |html| {
            assert_eq!(untracked(html).replace(" ses:no-track", ""), html);
        });
    }
}
