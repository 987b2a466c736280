//! Finding the mistakes in an operator's templates at start, and not when someone needs an email.

use std::sync::Arc;

use counterfoil_rules::flows::{Confirm, Flow, FlowName, Flows};
use minijinja::Value;
use uuid::Uuid;

use super::engine::{EMAIL_PARTS, SUBJECT};
use super::folder::{FileRole, OwnFile};
use super::page::Page;
use super::samples::{self, AnyVariable, CODE, TOKEN};
use super::wording::Wording;
use super::{EmailFacts, Theme, engine, locale};

/// Any brand can be asked for any flow, so each needs words for it in the default language.
pub(super) fn every_flow_has_words(themes: &[Arc<Theme>]) -> Result<(), String> {
    let built_in = Flows::built_in();
    let flows = themes[0].setup.flows.iter().map(|flow| &flow.name);
    for flow in flows.filter(|flow| built_in.find(flow.as_str()).is_none()) {
        let Some((part, phrase)) = themes.iter().find_map(|theme| theme.lack(flow)) else {
            continue;
        };
        let lacking = themes.iter().filter(|theme| theme.lack(flow).is_some()).map(|theme| {
            theme.brand.name().map_or("the default brand".into(), |it| format!("the brand {it}"))
        });
        return Err(format!(
            "has neither {flow}.{part} nor the phrase flows.{flow}.{phrase} in languages/{}.json for {}; any brand can be asked for the flow {flow}, so put one of them outside brands/",
            locale::conventional(themes[0].languages.default_tag()),
            lacking.collect::<Vec<_>>().join(" and ")
        ));
    }
    Ok(())
}

impl Theme {
    /// Renders each of the operator's templates with what it could be given. Returns the warnings.
    pub(super) fn check(&self) -> Result<Vec<String>, String> {
        let mut warnings = Vec::new();
        for file in &self.files {
            if file.role != FileRole::Phrases {
                self.environment.get_template(&file.path).map_err(|it| engine::describe(&it))?;
            }
        }
        for file in &self.files {
            match &file.role {
                FileRole::Included | FileRole::Phrases => {}
                FileRole::Layout(name) => self.check_layout(file, name)?,
                FileRole::Email { flow, part } => {
                    let flows = self.setup.flows.with_templates();
                    for flow in flows.filter(|it| flow.as_ref().is_none_or(|name| it.name == *name))
                    {
                        self.check_email(file, &file.path, flow, part)?;
                    }
                }
                FileRole::Page { flow, name } => {
                    warnings.extend(self.check_page(file, &file.path, flow.as_ref(), name)?)
                }
            }
        }
        Ok(warnings)
    }

    /// A layout is tried through the built-in templates that extend it.
    fn check_layout(&self, file: &OwnFile, name: &str) -> Result<(), String> {
        let flow = self.setup.flows.verification();
        match name.strip_prefix("layout.") {
            Some(part) => self.check_email(file, &format!("counterfoil/email.{part}"), flow, part),
            None => ["confirm.html", "done.html", "resend.html"].into_iter().try_for_each(|page| {
                let flow = (page != "resend.html").then_some(&flow.name);
                self.check_page(file, &format!("counterfoil/{page}"), flow, page).map(drop)
            }),
        }
    }

    fn check_email(
        &self,
        file: &OwnFile,
        template: &str,
        flow: &Flow,
        part: &str,
    ) -> Result<(), String> {
        if file.source.trim().is_empty() {
            return Err(format!("{} is empty", file.path));
        }
        let language = self.languages.choose(&file.place.locale, Some(flow.name.as_str()));
        let mut shows_a_credential = false;
        // One that knows only the link, or only the code, gives way in an email that lacks it.
        let names =
            self.environment.get_template(template).map(|it| it.undeclared_variables(false));
        let names = names.map_err(|error| engine::describe(&error))?;
        let is_unfit = |facts: &EmailFacts| match (names.contains("link"), names.contains("code")) {
            (true, false) => facts.link.is_none() && facts.code.is_some(),
            (false, true) => facts.code.is_none() && facts.link.is_some(),
            _ => false,
        };
        for (_, facts) in samples::emails(flow).into_iter().filter(|(_, facts)| !is_unfit(facts)) {
            for value in ["1", ""] {
                let variables = Value::from_object(AnyVariable(value));
                let rendered =
                    self.try_out(template, self.email_context(&facts, &language, variables))?;
                shows_a_credential |= rendered.contains(TOKEN) || rendered.contains(CODE);
            }
        }
        match (part == SUBJECT, shows_a_credential) {
            (true, true) => Err(format!(
                "{} must not show the link or the code, since providers log subjects",
                file.path
            )),
            (false, false) if !flow.is_notice() => {
                Err(format!("{} shows neither `link` nor `code`", file.path))
            }
            _ => Ok(()),
        }
    }

    fn check_page(
        &self,
        file: &OwnFile,
        template: &str,
        only_for: Option<&FlowName>,
        name: &str,
    ) -> Result<Option<String>, String> {
        let flows = &self.setup.flows;
        let with_links = || flows.iter().filter(|flow| !flow.is_notice());
        let of_flows = with_links().flat_map(|flow| {
            [false, true].into_iter().flat_map(move |typed| samples::pages_of(flow, flows, typed))
        });
        let mut pages: Vec<_> =
            of_flows.chain(samples::pages_of_no_flow(flows).map(|(_, page)| page)).collect();
        pages.retain(|page| {
            page.template() == name && only_for.is_none_or(|it| page.flow() == Some(it))
        });
        if pages.is_empty() {
            return Err(format!("{} is for no one flow with a link, so name it {name}", file.path));
        }
        let mut let_down = Vec::new();
        for page in &pages {
            let language =
                self.languages.choose(&file.place.locale, page.flow().map(FlowName::as_str));
            let html = self.try_out(template, self.page_context(page, &language, Uuid::nil()))?;
            if matches!(page, Page::Confirm { .. }) && !html.contains(TOKEN) {
                return Err(format!("{} has no form that posts `token`", file.path));
            }
            let flow = with_links().find(|flow| Some(&flow.name) == page.flow());
            let typed = flow.filter(|flow| flow.policy.confirm == Confirm::Typed);
            if let Some(flow) = typed.filter(|_| page.lacks_its_field(&html)) {
                let roles = [Some(flow.name.clone()), None]
                    .map(|flow| FileRole::Page { flow, name: page.template() });
                let tag =
                    if file.place.locale.is_empty() { &language.tag } else { &file.place.locale };
                let used = self.find(&[tag, ""], &roles);
                let_down.extend((used == Some(file)).then(|| flow.name.as_str()));
            }
        }
        Ok((!let_down.is_empty()).then(|| {
            format!(
                "{} has no form that posts `token` and `email` when `typed` is true, so the built-in page is used for {}",
                file.path,
                let_down.join(", ")
            )
        }))
    }

    /// A part of the flow's email that has neither a template nor its phrase, with that phrase.
    fn lack(&self, flow: &FlowName) -> Option<(&'static str, &'static str)> {
        let Wording { language, own } = self.default_wording(flow);
        let is_the_flows =
            |own: &OwnFile| matches!(own.role, FileRole::Email { flow: Some(_), .. });
        let built_in =
            EMAIL_PARTS.into_iter().zip(own).filter(|(_, own)| !own.is_some_and(is_the_flows));
        built_in
            .map(|(part, _)| (part, if part == SUBJECT { "subject" } else { "intro" }))
            .find(|(_, phrase)| !language.has(flow.as_str(), phrase))
    }

    fn try_out(&self, template: &str, context: Value) -> Result<String, String> {
        self.render(template, &context).map_err(|error| engine::describe(&error))
    }
}
