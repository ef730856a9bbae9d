//! Calls that are to fail, because the user wants to see what the program does then.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    Alloc,
    Build,
    Launch,
}

impl Request {
    pub const ALL: [Request; 3] = [Request::Alloc, Request::Build, Request::Launch];

    pub fn name(self) -> &'static str {
        ["alloc", "build", "launch"][self as usize]
    }
}

/// Each with its number among the requests of its kind, from 1.
pub fn parse(list: &str) -> Result<Vec<(Request, u64)>, String> {
    let failure = |entry: &str| {
        let (name, number) = entry.trim().split_once(':')?;
        let request = Request::ALL.into_iter().find(|request| request.name() == name);
        request.zip(number.parse().ok().filter(|&number| number > 0))
    };
    let planned: Option<_> = list.split(',').map(failure).collect();
    planned.ok_or("it must be a list of alloc:N, build:N or launch:N, with N from 1".into())
}
