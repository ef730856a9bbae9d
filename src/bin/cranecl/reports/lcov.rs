//! Coverage of kernel source, merged over processes, as an lcov tracefile.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use cranecl::check::{CoveragePoint, FileCoverage};

#[derive(Default)]
pub struct File {
    pub name: String,
    pub text: String,
    pub counts: BTreeMap<(u32, CoveragePoint), u64>,
}

/// By digest.
#[derive(Default)]
pub struct Coverage(pub BTreeMap<String, File>);

/// The format has no escapes, so whatever could end a field or a line is replaced.
fn field(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() || letter == ',', "_")
}

impl File {
    /// Most programs reach the driver as a string. Their text is written to a folder beside the report, where
    /// `genhtml` finds it.
    fn path(&self, digest: &str, report: &Path) -> io::Result<PathBuf> {
        let is_on_disk = |text: Vec<u8>| self.text.is_empty() || text == self.text.as_bytes();
        if Path::new(&self.name).is_file()
            && field(&self.name) == self.name
            && std::fs::read(&self.name).is_ok_and(is_on_disk)
        {
            return std::path::absolute(&self.name);
        }
        let first_function = self
            .counts
            .keys()
            .find_map(|(_, point)| if let CoveragePoint::Function(name) = point { Some(name) } else { None });
        let stem: String = first_function
            .map_or("source", |name| name)
            .chars()
            .filter(|&letter| letter.is_ascii_alphanumeric() || letter == '_')
            .take(40)
            .collect();
        let folder = std::path::absolute(report.with_added_extension("sources"))?;
        let path = folder.join(format!("{stem}-{digest}.cl"));
        // Where the text is unknown, as after `#line`, empty lines still let the counts be shown.
        let last = self.counts.keys().next_back().map_or(0, |&(line, _)| line.min(1 << 20) as usize);
        std::fs::create_dir_all(folder)?;
        std::fs::write(&path, if self.text.is_empty() { "\n".repeat(last) } else { self.text.clone() })?;
        Ok(path)
    }

    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut sections: [(String, u64, u64); 3] = Default::default();
        for ((line, point), &count) in &self.counts {
            let (section, record) = match point {
                CoveragePoint::Function(name) => (0, format!("FN:{line},{0}\nFNDA:{count},{0}\n", field(name))),
                CoveragePoint::Branch(number, holds) => {
                    let other = self.counts.get(&(*line, CoveragePoint::Branch(*number, !holds)));
                    let is_reached = other.is_some_and(|&other| other + count > 0);
                    let taken = if is_reached { count.to_string() } else { "-".into() };
                    (1, format!("BRDA:{line},{number},{},{taken}\n", u8::from(!holds)))
                }
                CoveragePoint::Line => (2, format!("DA:{line},{count}\n")),
            };
            let (text, found, hit) = &mut sections[section];
            *text += &record;
            (*found, *hit) = (*found + 1, *hit + u64::from(count > 0));
        }
        for ((text, found, hit), tag) in sections.into_iter().zip(["FN", "BR", "L"]) {
            writeln!(out, "{text}{tag}F:{found}\n{tag}H:{hit}")?;
        }
        Ok(())
    }
}

impl Coverage {
    pub fn add(&mut self, FileCoverage { digest, source, counts }: FileCoverage) {
        let file = self.0.entry(digest).or_default();
        if let Some(source) = source {
            (file.name, file.text) = source;
        }
        counts.into_iter().for_each(|(line, point, count)| *file.counts.entry((line, point)).or_default() += count);
    }

    pub fn write(&self, out: &mut dyn Write, report: &Path) -> io::Result<()> {
        for (digest, file) in &self.0 {
            writeln!(out, "TN:\nSF:{}", file.path(digest, report)?.display())?;
            file.write(out)?;
            writeln!(out, "end_of_record")?;
        }
        Ok(())
    }
}
