//! Dialects: how one compiler of OpenCL C differs from another, as data.
//!
//! The front end understands every [`Form`]. Where it meets one it tells the log, which asks the dialect whether that
//! is fine, worth a warning or an error. So no stage knows whose compiler it stands in for.

mod form;

pub use self::form::Form;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Treatment {
    Accept,
    Warn,
    Refuse,
}

/// Names, each of which may end in `*` for any rest.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Patterns(pub Vec<String>);

impl Patterns {
    pub fn cover(&self, name: &str) -> bool {
        self.0.iter().any(|pattern| pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start)))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dialect {
    treatments: [Treatment; Form::ALL.len()],
    /// The version of a program that names none, as `__OPENCL_C_VERSION__` gives it.
    pub default_version: u16,
    /// The features that the compiler takes although the device does not list them, and the builtins of OpenCL C 2.0
    /// that it has in every version.
    pub unlisted: Patterns,
    /// The options, predefined macros and `__builtin_` functions that we have and the compiler has not.
    pub lacks: Patterns,
    /// The options that only tune the compiler. One that takes the next word is given as `-s VALUE`.
    pub ignored_options: Patterns,
    /// The macros by which programs know the compiler. They stay undefined, since what they guard is mostly assembly.
    pub own_macros: Patterns,
}

static PLAIN: Dialect = Dialect {
    treatments: form::PLAIN_TREATMENTS,
    default_version: 120,
    unlisted: Patterns(Vec::new()),
    lacks: Patterns(Vec::new()),
    ignored_options: Patterns(Vec::new()),
    own_macros: Patterns(Vec::new()),
};

/// It takes all that it can run.
impl Default for &'static Dialect {
    fn default() -> &'static Dialect {
        &PLAIN
    }
}

impl Default for Dialect {
    fn default() -> Dialect {
        PLAIN.clone()
    }
}

impl Dialect {
    #[inline]
    pub fn treatment(&self, form: Form) -> Treatment {
        self.treatments[form as usize]
    }

    pub fn takes(&self, form: Form) -> bool {
        self.treatment(form) != Treatment::Refuse
    }

    pub fn treat(&mut self, form: Form, treatment: Treatment) {
        self.treatments[form as usize] = treatment;
    }
}
