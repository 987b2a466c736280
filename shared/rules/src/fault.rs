/// What is wrong with one field. It never quotes a value, which might be a credential.
#[derive(Debug, PartialEq)]
pub struct FieldFault {
    pub kind: FaultKind,
    pub field: &'static str,
    pub cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FaultKind {
    Invalid,
    NotAnAddress,
    UrlNotAllowed,
}

impl FaultKind {
    pub fn of(self, field: &'static str, cause: impl Into<String>) -> FieldFault {
        FieldFault { kind: self, field, cause: cause.into() }
    }
}
