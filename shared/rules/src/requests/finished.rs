//! What `content` adds to a request.

use std::mem::take;

use super::{EmailRequest, Target};
use crate::content::{GivenContent, Need, Needs, Recognition};
use crate::fault::FieldFault;
use crate::flows::Flows;
use crate::keys::Digest;
use crate::redirects::as_location;
use crate::tokens::External;

impl<'a> EmailRequest<'a> {
    /// `external_link` is as the request spelt it.
    pub(super) fn finished(
        mut self,
        content: GivenContent,
        external_link: Option<&str>,
    ) -> Result<Self, FieldFault> {
        let options = &mut self.options;
        let need = |applies, need| if applies { need } else { Need::Never };
        let (link, code) = match self.to.credential() {
            _ if options.relayed => (Need::Never, Need::Never),
            _ if self.flow.is_notice() => {
                (need(options.link_url.is_some(), Need::Perhaps), Need::Never)
            }
            Some(External { link, code }) => {
                (need(link.is_some(), Need::Perhaps), need(code.is_some(), Need::Perhaps))
            }
            None => (
                need(options.method.has_link(), Need::Always),
                need(options.method.has_code(), Need::Always),
            ),
        };
        let needs = Needs { link, code, external_link };
        self.content = Some(content.check(&needs, take(&mut options.byline))?.pack());
        options.finished = true;
        Ok(self)
    }

    /// For software that names no flow. It has its own limits, and believes that its mail was sent.
    pub(super) fn relayed(
        mut self,
        content: GivenContent,
        flows: &'a Flows,
        rules: &[Recognition],
    ) -> Result<Self, FieldFault> {
        let given = serde_json::json!([self, content.digest()]);
        self.as_given = Some(Digest::of(&given.to_string()));
        self.options.relayed = true;
        let Target::External { credential, verified, .. } = &mut self.to else {
            unreachable!("the flow's fields have been checked")
        };
        *verified = true;
        let Some((rule, mut link)) = content.recognized(rules)? else {
            return self.finished(content, None);
        };
        self.flow = flows.find(rule.flow.as_str()).expect("the settings check each rule's flow");
        self.options.ttl_seconds.get_or_insert(rule.ttl.as_secs());
        link.take_if(|_| self.flow.is_notice());
        if !self.flow.is_notice() {
            // Without a link it has a code, which only its own software knows.
            let external = External { link: link.clone().map(as_location), code: None };
            self.options.method = credential.insert(external).method();
        }
        self.finished(content, link.as_deref())
    }
}
