//! Everyone whose rows one transaction has locked.

use uuid::Uuid;

use super::{Account, Changes, StoredAddressee, Subject};
use crate::context::Context;
use crate::tokens::Token;

/// An address that emails go to without a user. It reserves nothing.
pub struct Addressee<'a> {
    pub subject: Subject<'a>,
    stored: StoredAddressee,
}

impl<'a> Addressee<'a> {
    pub fn new(context: Context<'a>, stored: StoredAddressee, tokens: Vec<Token>) -> Self {
        Self { subject: Subject::new(context, None, stored.tally.clone(), tokens), stored }
    }

    fn into_changes(self) -> Changes {
        let Subject { tally, mut changes, .. } = self.subject;
        if tally != self.stored.tally {
            changes.addressees.push(StoredAddressee { tally, ..self.stored });
        }
        changes
    }
}

/// With both, the account is that of whoever has the address now.
#[derive(Default)]
pub struct Parties<'a> {
    pub account: Option<Account<'a>>,
    pub addressee: Option<Addressee<'a>>,
}

impl<'a> Parties<'a> {
    pub fn token(&self, receipt_id: Uuid) -> Option<&Token> {
        let of_user = self.account.as_ref().and_then(|it| it.subject.token(receipt_id));
        of_user.or_else(|| self.addressee.as_ref()?.subject.token(receipt_id))
    }

    /// The subject of the token's receipt.
    pub fn owner(&mut self, token: &Token) -> Option<&mut Subject<'a>> {
        match token.user_id {
            Some(_) => self.account.as_mut().map(|account| &mut account.subject),
            None => self.addressee.as_mut().map(|addressee| &mut addressee.subject),
        }
    }

    pub fn subjects(&mut self) -> impl Iterator<Item = &mut Subject<'a>> {
        let of_user = self.account.as_mut().map(|account| &mut account.subject);
        of_user.into_iter().chain(self.addressee.as_mut().map(|addressee| &mut addressee.subject))
    }

    pub fn into_changes(self) -> Changes {
        let of_user = self.account.map(Account::into_changes).unwrap_or_default();
        self.addressee.map(Addressee::into_changes).into_iter().fold(of_user, Changes::and)
    }
}
