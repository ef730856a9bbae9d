//! The launches that the user wants captured.

use std::path::PathBuf;

#[derive(Debug, Default)]
pub struct Requests {
    /// Each kernel's name, and the launch's number among its launches, from 1.
    pub launches: Vec<(String, u64)>,
    /// The first launch of each process that has an error.
    pub wants_finding: bool,
    /// `None` stands for the working directory.
    pub folder: Option<PathBuf>,
    /// How the user has named the device's profile.
    pub profile: Option<String>,
}

impl Requests {
    #[inline]
    pub fn are_made(&self) -> bool {
        self.wants_finding || !self.launches.is_empty()
    }

    pub fn parse_launches(list: &str) -> Result<Vec<(String, u64)>, String> {
        let launch = |entry: &str| {
            let (name, number) = entry.split_once(':').unwrap_or((entry, "1"));
            let number = number.trim().parse().ok().filter(|&number| number > 0)?;
            Some((name.trim().to_owned(), number)).filter(|(name, _)| !name.is_empty())
        };
        let launches: Option<_> = list.split(',').map(launch).collect();
        launches.ok_or("it must be a list of KERNEL or KERNEL:N, with N from 1".into())
    }
}
