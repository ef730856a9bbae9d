//! The table of forms.

use super::Treatment;

macro_rules! forms {
    ($($form:ident $name:literal $plain:ident $what:literal $instead:literal;)*) => {
        /// Something that a program may say, and that not every compiler takes.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Form {
            $($form),*
        }

        impl Form {
            pub const ALL: &[Form] = &[$(Form::$form),*];
        }

        const ROWS: &[Row] = &[$(Row { name: $name, plain: Treatment::$plain, what: $what, instead: $instead }),*];
    };
}

pub struct Row {
    /// What a profile calls it.
    pub name: &'static str,
    /// What the plain device does about it.
    pub plain: Treatment,
    /// The subject of a sentence.
    pub what: &'static str,
    /// The standard's way to say the same.
    pub instead: &'static str,
}

impl Form {
    pub fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    pub fn named(name: &str) -> Option<Form> {
        Form::ALL.iter().copied().find(|form| form.row().name.eq_ignore_ascii_case(name))
    }
}

forms! {
    OutrankingScalar "outranking-scalar" Accept "a scalar of a higher rank than the vector's elements"
        "give it their type, as in 0.5f or (uchar)1";
}
