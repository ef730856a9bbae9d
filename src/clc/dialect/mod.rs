//! What a compiler takes beyond the standard.

mod form;

pub use self::form::Form;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Treatment {
    Accept,
    Warn,
    Refuse,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dialect {
    treatments: [Treatment; Form::ALL.len()],
}

/// It refuses every form.
impl Default for Dialect {
    fn default() -> Dialect {
        Dialect { treatments: [Treatment::Refuse; Form::ALL.len()] }
    }
}

impl Dialect {
    pub fn treatment(&self, form: Form) -> Treatment {
        self.treatments[form as usize]
    }

    pub fn treat(&mut self, form: Form, treatment: Treatment) {
        self.treatments[form as usize] = treatment;
    }
}
