//! The options of `clBuildProgram`, `clCompileProgram` and `clLinkProgram`.

mod words;

use super::dialect::{Dialect, Form, Treatment};

/// The language versions, as `__OPENCL_C_VERSION__` gives them.
pub const VERSIONS: [u16; 6] = [100, 110, 120, 200, 300, 310];

/// What a program allows the compiler to assume or to give up in floating-point arithmetic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MathOptions {
    pub unsafe_optimizations: bool,
    pub fast_relaxed: bool,
}

impl MathOptions {
    /// Takes up `option`, with those that it implies, if it is one that both compiler and linker know.
    fn accept(&mut self, option: &str) -> bool {
        match option {
            "-cl-unsafe-math-optimizations" => self.unsafe_optimizations = true,
            "-cl-fast-relaxed-math" => self.fast_relaxed = true,
            // These only permit, and nothing here makes use of what they permit.
            "-cl-finite-math-only" | "-cl-denorms-are-zero" | "-cl-no-signed-zeros" | "-cl-no-subgroup-ifp" => {}
            // As the standard has spelt it among the link options.
            "-cl-no-signed-zeroes" => {}
            _ => return false,
        }
        self.unsafe_optimizations |= self.fast_relaxed;
        true
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MacroOption {
    /// `name` may have a parameter list.
    Define {
        name: String,
        body: String,
    },
    Undefine(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// One of [`VERSIONS`], if `-cl-std` was given.
    pub standard: Option<u16>,
    pub macros: Vec<MacroOption>,
    pub include_directories: Vec<String>,
    pub math: MathOptions,
    pub single_precision_constants: bool,
    pub uniform_groups: bool,
    pub kernel_arg_info: bool,
    /// `-g`
    pub debug_info: bool,
    /// The module describes the source for a debugger. No option sets it.
    pub describes_source: bool,
    /// What follows a `#line` keeps its text, for a tool that shows it. No option sets it.
    pub lists_source: bool,
    pub no_warnings: bool,
    pub warnings_are_errors: bool,
    /// Nothing will be linked with this program, as in `clBuildProgram`, so what no kernel reaches is left out.
    /// No option sets it.
    pub whole_program: bool,
    /// What messages and `__FILE__` call the source, if it came from a file. No option sets it.
    pub file_name: Option<String>,
    /// The extensions and features that the device lacks, and its version if that is not the latest. No option sets
    /// them.
    pub absent: &'static [&'static str],
    pub device_version: Option<u16>,
    /// Constants that are not `static` stay even if nothing uses them, because they take room on a GPU. No option sets
    /// it.
    pub keeps_constants: bool,
    /// The program has what OpenCL C 3.0 adds, though its macros say otherwise. No option sets it.
    pub is_widened: bool,
    /// The source comes from a program binary of format 1, and keeps the language that it was built in: `long long` has
    /// 64 bits, and what has been refused since has only a warning. No option sets it.
    pub is_legacy: bool,
    /// That of the device's compiler.
    pub dialect: &'static Dialect,
    /// The forms that `-Wno-` names.
    pub silenced: Vec<Form>,
    /// The options that are beyond the standard.
    pub forms: Vec<(Form, String)>,
    /// The output lists where the program leans on a leniency. No option sets it.
    pub lists_leniencies: bool,
    /// Spans get the trails of the macros that they come from. No option sets it.
    pub traces_macros: bool,
    /// Operations that may overflow or make a NaN get a marker. No option sets it.
    pub marks_hazards: bool,
}

impl Options {
    /// The error is a sentence that names the option.
    pub fn parse(text: &str) -> Result<Options, String> {
        Options::in_dialect(text, Default::default())
    }

    pub fn in_dialect(text: &str, dialect: &'static Dialect) -> Result<Options, String> {
        Options::of_binary(text, dialect, false)
    }

    pub fn of_binary(text: &str, dialect: &'static Dialect, is_legacy: bool) -> Result<Options, String> {
        let mut forms = Vec::new();
        let options = Options::from_words(words::split(text, dialect, is_legacy, &mut forms)?, dialect)?;
        forms.extend(options.forms);
        Ok(Options { forms, is_legacy, ..options })
    }

    /// For options that a shell has split already.
    pub fn from_words(words: impl IntoIterator<Item = String>, dialect: &'static Dialect) -> Result<Options, String> {
        let (mut options, mut words) = (Options { dialect, ..Options::default() }, words.into_iter());
        while let Some(word) = words.next() {
            options.take(word, &mut words)?;
        }
        Ok(options)
    }

    /// Takes up one option, and its value from `rest` if it has one there.
    fn take(&mut self, word: String, rest: &mut impl Iterator<Item = String>) -> Result<(), String> {
        let mut value = || rest.next().ok_or_else(|| format!("the option {word} needs a value"));
        let ignored = &self.dialect.ignored_options;
        if self.dialect.lacks.cover(&word) {
            return Err(format!("the device's compiler does not have the option '{word}'"));
        } else if let Some(flag @ ("-D" | "-U" | "-I")) = word.get(..2) {
            let operand = if word.len() > 2 { word[2..].to_owned() } else { value()? };
            match flag {
                "-I" => self.include_directories.push(operand),
                _ => self.macros.push(macro_option(flag, &operand)?),
            }
        } else if let Some(name) = word.strip_prefix("-cl-std=") {
            self.standard = Some(version_named(name)?);
        } else if !self.math.accept(&word) && !self.accept(&word) {
            let takes_value = ignored.0.iter().any(|pattern| pattern.strip_suffix(" VALUE") == Some(&word));
            if !(takes_value || ignored.cover(&word)) || !self.dialect.takes(Form::ForeignOption) {
                return Err(format!("'{word}' is not a build option of OpenCL"));
            }
            self.silenced.extend(word.strip_prefix("-Wno-").and_then(Form::named));
            match takes_value.then(value).transpose()? {
                // To other compilers the option stands alone, and what follows must not be lost.
                Some(next) if next.starts_with("-D") || next.starts_with("-I") || next.starts_with("-cl-") => {
                    self.forms.push((Form::ForeignOption, word));
                    self.take(next, rest)?;
                }
                value => self
                    .forms
                    .push((Form::ForeignOption, value.map_or(word.clone(), |value| format!("{word} {value}")))),
            }
        }
        Ok(())
    }

    fn accept(&mut self, option: &str) -> bool {
        match option {
            "-cl-single-precision-constant" => self.single_precision_constants = true,
            "-cl-uniform-work-group-size" => self.uniform_groups = true,
            "-cl-kernel-arg-info" => self.kernel_arg_info = true,
            "-w" => self.no_warnings = true,
            "-Werror" => self.warnings_are_errors = true,
            "-g" => self.debug_info = true,
            // Division is always correctly rounded.
            "-cl-fp32-correctly-rounded-divide-sqrt" => {}
            // Contraction is on anyway, types never decide what may alias, and optimising never changes a result.
            "-cl-mad-enable" | "-cl-strict-aliasing" | "-cl-opt-disable" => {}
            _ => return false,
        }
        true
    }

    /// The start of the build log. `-Werror` leaves these alone, or `-Wall -Werror` would never build.
    pub fn warnings(&self) -> String {
        let is_shown = |form| !self.no_warnings && self.dialect.treatment(form) == Treatment::Warn;
        let warning = |(form, word): &(Form, String)| match form {
            Form::ForeignOption => format!("warning: the option '{word}' is for another compiler, and is ignored\n"),
            _ => format!("warning: '{word}' is {}\n", form.description()),
        };
        self.forms.iter().filter(|(form, _)| is_shown(*form)).map(warning).collect()
    }

    /// Whether the device says that it has an extension or a feature.
    pub fn lists(&self, capability: &str) -> bool {
        !self.absent.contains(&capability)
    }

    /// Whether a program may use it.
    pub fn has(&self, capability: &str) -> bool {
        self.lists(capability) || self.dialect.unlisted.cover(capability)
    }

    /// Whether a feature of OpenCL C 2.0 gives its words a meaning in this program.
    pub fn has_modern(&self, feature: &str) -> bool {
        self.usable_version() >= 200 && self.has(feature) && !self.is_legacy
    }

    /// The language version, as `__OPENCL_C_VERSION__` gives it.
    pub fn version(&self) -> u16 {
        self.standard.unwrap_or(self.dialect.default_version.min(self.device_version.unwrap_or(u16::MAX)))
    }

    /// The version whose types, address spaces and builtins the program may use.
    pub fn usable_version(&self) -> u16 {
        if self.is_widened { 300 } else { self.version() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LinkOptions {
    pub create_library: bool,
    /// The options that are beyond the standard.
    pub forms: Vec<(Form, String)>,
}

impl LinkOptions {
    /// The error is a sentence that names the option.
    pub fn parse(text: &str, dialect: &'static Dialect) -> Result<LinkOptions, String> {
        let mut options = LinkOptions::default();
        let mut enables_options = false;
        let mut words = words::split(text, dialect, false, &mut options.forms)?.into_iter();
        while let Some(word) = words.next() {
            match word.as_str() {
                "-create-library" => options.create_library = true,
                "-enable-link-options" => enables_options = true,
                // The builtins were chosen when each part was compiled.
                _ if MathOptions::default().accept(&word) && !dialect.lacks.cover(&word) => {}
                _ if dialect.takes(Form::CompileOptionAtLink)
                    && (Options { dialect, ..Options::default() }).take(word.clone(), &mut words).is_ok() =>
                {
                    options.forms.push((Form::CompileOptionAtLink, word));
                }
                _ => return Err(format!("'{word}' is not a link option of OpenCL")),
            }
        }
        if enables_options && !options.create_library {
            return Err("the option -enable-link-options needs -create-library".into());
        }
        Ok(options)
    }
}

/// The major and the minor number of a version, with `separator` between them.
pub fn version_digits(version: u16, separator: char) -> String {
    format!("{}{separator}{}", version / 100, version / 10 % 10)
}

fn version_named(name: &str) -> Result<u16, String> {
    let spell = |version: u16| format!("CL{}", version_digits(version, '.'));
    let known = VERSIONS.into_iter().find(|&version| spell(version).eq_ignore_ascii_case(name));
    known.ok_or_else(|| format!("-cl-std={name} names no version of OpenCL C: use {}", VERSIONS.map(spell).join(", ")))
}

fn macro_option(flag: &str, operand: &str) -> Result<MacroOption, String> {
    if !operand.starts_with(|first: char| first.is_alphabetic() || first == '_') {
        return Err(format!("'{flag} {operand}' does not start with the name of a macro"));
    }
    let (name, body) = operand.split_once('=').unwrap_or((operand, "1"));
    Ok(match flag {
        "-D" => MacroOption::Define { name: name.into(), body: body.into() },
        _ => MacroOption::Undefine(operand.into()),
    })
}
