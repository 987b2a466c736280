use std::time::Duration;

use super::reader::Reader;
use super::values;
use crate::store::archive::ArchiveUrl;

pub struct RetentionSettings {
    pub(crate) period: Duration,
    pub(crate) audit_period: Duration,
    pub(crate) archive: Option<ArchiveUrl>,
}

pub(super) fn read(reader: &mut Reader) -> RetentionSettings {
    RetentionSettings {
        period: reader.get("RETENTION", values::duration).unwrap_or(Duration::from_hours(90 * 24)),
        audit_period: reader
            .get("AUDIT_RETENTION", values::duration)
            .unwrap_or(Duration::from_hours(400 * 24)),
        archive: reader.get("ARCHIVE_URL", str::parse),
    }
}
