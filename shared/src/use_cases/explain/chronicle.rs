//! Puts what happened in order, and gives the time once: every later moment is "2 seconds later".

use jiff::Timestamp;

use super::wording::{capitalized, elapsed, time};

#[derive(Default)]
pub(super) struct Story {
    pub sentences: Vec<String>,
    /// The positions of the sentences about the request that was searched for.
    pub referenced: Vec<usize>,
}

/// Something that happened, and the remarks that follow it.
pub(super) struct Moment {
    at: Timestamp,
    /// Continues "2 seconds later, ".
    clause: String,
    remarks: Vec<String>,
    is_referenced: bool,
}

impl Moment {
    pub fn new(at: Timestamp, clause: impl Into<String>) -> Self {
        Self { at, clause: clause.into(), remarks: Vec::new(), is_referenced: false }
    }

    pub fn remark(mut self, sentences: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.remarks.extend(sentences.into_iter().map(Into::into));
        self
    }

    pub fn referenced(self, is_referenced: bool) -> Self {
        Self { is_referenced, ..self }
    }
}

/// `standing` says how things are now, and so comes last.
pub(super) fn tell(first: Moment, mut later: Vec<Moment>, standing: Vec<String>) -> Story {
    later.sort_by_key(|moment| moment.at);
    let mut story = Story::default();
    let mut previous: Option<Timestamp> = None;
    for moment in [first].into_iter().chain(later) {
        let when = match previous.map(|previous| moment.at.duration_since(previous).as_secs()) {
            None => format!("at {}", time(moment.at)),
            Some(..=0) => "within a second".into(),
            Some(seconds) => format!("{} later", elapsed(seconds)),
        };
        if moment.is_referenced {
            story.referenced.push(story.sentences.len());
        }
        story.sentences.push(format!("{}, {}.", capitalized(&when), moment.clause));
        story.sentences.extend(moment.remarks);
        previous = previous.max(Some(moment.at));
    }
    story.sentences.extend(standing);
    story
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_is_given_once_and_the_rest_follows_in_order() {
        let at = |second, clause| Moment::new(Timestamp::from_second(second).unwrap(), clause);
        let later = vec![
            at(90_002, "it expired").referenced(true),
            at(2, "it left"),
            at(0, "a try failed").remark(["So it goes."]),
        ];
        let story = tell(at(0, "it was asked for"), later, vec!["It is over.".into()]);
        let expected = [
            "At 1970-01-01 00:00:00 UTC, it was asked for.",
            "Within a second, a try failed.",
            "So it goes.",
            "2 seconds later, it left.",
            "1 day 1 hour later, it expired.",
            "It is over.",
        ];
        assert_eq!(story.sentences, expected);
        assert_eq!(story.referenced, [4]);
    }
}
