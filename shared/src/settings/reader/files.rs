//! A setting's `_FILE` form, as Docker and Kubernetes hand over secrets.

use std::fs::File;
use std::io::Read;

pub(super) const SUFFIX: &str = "_FILE";
const LARGEST: u64 = 1 << 20;

/// Without the white space around it, or the mark that Windows puts first. A list's entries
/// may have a line each.
pub(super) fn read(path: &str, is_list: bool) -> Result<String, String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(LARGEST + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("cannot be read: {error}"))?;
    if bytes.len() as u64 > LARGEST {
        return Err("names a file of more than 1 MiB".into());
    }
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    let text = text.ok_or("names a file that is not UTF-8 text")?;
    match text.trim_start_matches('\u{feff}').trim() {
        "" => Err("names an empty file".into()),
        value if is_list => Ok(value.replace(['\r', '\n'], ",")),
        value if value.contains(['\r', '\n']) => Err("names a file of more than one line".into()),
        value => Ok(value.to_owned()),
    }
}
