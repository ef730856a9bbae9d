//! Counts what the processes of a run do, so that the run can say how much it has checked, or why that is nothing.

use std::collections::BTreeMap;
use std::ops::Index;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Count {
    /// Processes that have started the driver.
    Processes,
    /// Of those, the ones that got no device because of a bad variable.
    Refused,
    /// The ones that have launched a kernel while no check was on.
    WithoutChecks,
    /// The ones whose last request for devices found none, because ours is a CPU, or because it stands in for a GPU.
    MissingGpu,
    MissingCpu,
    /// Programs that have become executables.
    Programs,
    /// Launches that have been enqueued under the checks, and have not ended.
    Pending,
    /// Launches that have run with their checks.
    Checked,
}

/// Some counts, or a change to them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Census(BTreeMap<Count, i64>);

/// How the user of one front end asks for things.
pub struct Spelling {
    pub as_gpu: &'static str,
    pub allow_empty: &'static str,
}

/// What a checked run says at its end.
pub struct Verdict {
    /// The last has the number of launches.
    pub lines: Vec<String>,
    pub passes: bool,
}

impl<const N: usize> From<[(Count, i64); N]> for Census {
    fn from(counts: [(Count, i64); N]) -> Census {
        Census(counts.into())
    }
}

impl Index<Count> for Census {
    type Output = i64;

    fn index(&self, count: Count) -> &i64 {
        self.0.get(&count).unwrap_or(&0)
    }
}

impl Census {
    pub fn add(&mut self, change: &Census) {
        for (&count, &number) in &change.0 {
            self.0.insert(count, self[count].saturating_add(number));
        }
    }

    pub fn verdict(&self, may_be_empty: bool, spelling: &Spelling) -> Verdict {
        let mut lines: Vec<String> = self.gaps().collect();
        if lines.is_empty() && self[Count::Checked] == 0 && !may_be_empty {
            lines.push(format!("error: nothing was checked, because {}", self.cause_of_emptiness(spelling)));
            lines.push(format!("if this run is meant to launch no kernel, say so with `{}`", spelling.allow_empty));
        }
        let passes = lines.is_empty();
        lines.push(self.total());
        Verdict { lines, passes }
    }

    pub fn total(&self) -> String {
        format!("{} checked", counted(self[Count::Checked], "launch", "launches"))
    }

    /// A sentence for each way in which launches have escaped the checks.
    fn gaps(&self) -> impl Iterator<Item = String> {
        let processes = |count| counted(self[count], "process", "processes");
        let gaps = [
            (
                Count::Refused,
                format!("{} got no device, because a CRANECL_ variable had a bad value", processes(Count::Refused)),
            ),
            (
                Count::WithoutChecks,
                format!(
                    "{} launched kernels unchecked, because CRANECL_CHECK was dropped or changed on the way",
                    processes(Count::WithoutChecks)
                ),
            ),
            (
                Count::Pending,
                format!(
                    "{} went unchecked, because the process ended first. Wait for kernels with clFinish",
                    counted(self[Count::Pending], "launch", "launches")
                ),
            ),
        ];
        gaps.into_iter().filter(|&(count, _)| self[count] > 0).map(|(_, sentence)| format!("error: {sentence}"))
    }

    fn cause_of_emptiness(&self, Spelling { as_gpu, .. }: &Spelling) -> String {
        if self[Count::Processes] == 0 {
            "no process loaded the driver. If a tool such as tox, sudo or `env -i` starts the program, \
             let it pass on OCL_ICD_VENDORS and CRANECL_*"
                .to_owned()
        } else if self[Count::MissingGpu] > 0 {
            format!("the program asked for a GPU and found none. With `{as_gpu}` it finds one")
        } else if self[Count::MissingCpu] > 0 {
            "the program asked for another type of device than the GPU that the profile stands in for".to_owned()
        } else if self[Count::Programs] == 0 {
            format!("the program loaded the driver, but built no kernel. If it takes only GPUs, use `{as_gpu}`")
        } else {
            format!(
                "{} built, but no kernel was launched",
                counted(self[Count::Programs], "program was", "programs were")
            )
        }
    }
}

fn counted(number: i64, one: &str, several: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { several })
}
