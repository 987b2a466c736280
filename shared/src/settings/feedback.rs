//! Where delivery reports come from.

use super::reader::Reader;
use super::values;

pub(crate) struct FeedbackSettings {
    pub topic_arn: Option<String>,
    /// An SQS queue that is subscribed to the topic, for `serve`.
    pub queue_url: Option<String>,
}

pub(super) fn read(reader: &mut Reader) -> FeedbackSettings {
    FeedbackSettings {
        topic_arn: reader.get("FEEDBACK_TOPIC_ARN", values::line),
        queue_url: reader.get("FEEDBACK_QUEUE_URL", values::web_url).map(String::from),
    }
}
