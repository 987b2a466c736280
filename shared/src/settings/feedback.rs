//! Where delivery reports come from.

use super::reader::Reader;
use super::values;

pub(crate) struct FeedbackSettings {
    pub topic_arn: Option<String>,
}

pub(super) fn read(reader: &mut Reader) -> FeedbackSettings {
    FeedbackSettings { topic_arn: reader.get("FEEDBACK_TOPIC_ARN", values::line) }
}
