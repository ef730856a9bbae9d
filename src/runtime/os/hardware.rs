//! Facts about the machine. Each is looked up when it is first asked for, so that starting costs nothing.

use std::fs::{File, read_to_string};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::LazyLock;

use crate::pages::page_bytes;

pub struct Hardware {
    /// The maker's name for the CPU.
    pub model: Option<String>,
    pub megahertz: u32,
    /// Of the last level.
    pub cache_bytes: u64,
}

impl Hardware {
    pub fn get() -> &'static Hardware {
        static HARDWARE: LazyLock<Hardware> = LazyLock::new(Hardware::read);
        &HARDWARE
    }

    fn read() -> Hardware {
        // The first paragraph is enough, and the whole file is slow to make on a large machine.
        let lines = File::open("/proc/cpuinfo").into_iter().flat_map(|file| BufReader::new(file).lines());
        let first_cpu: Vec<String> = lines.map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let field = |name| first_cpu.iter().find_map(|line| Some(line.strip_prefix(name)?.split_once(':')?.1.trim()));

        let cpu = Path::new("/sys/devices/system/cpu/cpu0");
        let top_speed = number_in(&cpu.join("cpufreq/cpuinfo_max_freq")).map(|kilohertz| kilohertz / 1000);
        let speed = || field("cpu MHz")?.split('.').next()?.parse().ok();
        let cache_kibibytes = (0..5).filter_map(|index| number_in(&cpu.join(format!("cache/index{index}/size")))).max();
        Hardware {
            model: field("model name").map(str::to_owned),
            megahertz: top_speed.or_else(speed).unwrap_or(1000) as u32,
            cache_bytes: cache_kibibytes.unwrap_or(1024) << 10,
        }
    }

    /// The machine's memory, or the tightest limit of the control groups that we are in.
    pub fn memory_bytes() -> usize {
        static BYTES: LazyLock<usize> = LazyLock::new(|| {
            let groups = read_to_string("/proc/self/cgroup").unwrap_or_default();
            groups.lines().filter_map(memory_limit_of).fold(physical_bytes(), |least, limit| least.min(limit as usize))
        });
        *BYTES
    }

    /// [`Hardware::memory_bytes`], if a control group has decided it.
    pub fn group_memory_limit() -> Option<usize> {
        Some(Hardware::memory_bytes()).filter(|&bytes| bytes < physical_bytes())
    }

    /// Whether this is a virtual machine that hands free blocks of memory back to its hypervisor. A new huge page then
    /// has to be fetched from there piece by piece, while small pages mostly come from what the machine has kept.
    pub fn reports_free_pages() -> bool {
        /// Without a driver that takes the reports, Linux shows an order that no block has.
        const LARGEST_ORDER: u64 = 10;
        static REPORTS: LazyLock<bool> = LazyLock::new(|| {
            let order = number_in(Path::new("/sys/module/page_reporting/parameters/page_reporting_order"));
            order.is_some_and(|order| order <= LARGEST_ORDER)
        });
        *REPORTS
    }
}

fn physical_bytes() -> usize {
    // SAFETY: it only reads a value.
    unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) as usize * page_bytes() }
}

/// The tightest limit on the group that a line of `/proc/self/cgroup` names, in either version of control groups.
fn memory_limit_of(line: &str) -> Option<u64> {
    let (controllers, own) = line.split_once(':')?.1.split_once(":/")?;
    let mount = Path::new("/sys/fs/cgroup").join(controllers);
    // A container may have its own group mounted as the root, which is the last of these.
    let groups = Path::new(own).ancestors().map(|group| mount.join(group));
    if controllers.is_empty() {
        return groups.filter_map(|group| number_in(&group.join("memory.max"))).min();
    }
    // Version 1 also shows the limit of groups above the mount.
    let inherited = |group: &Path| {
        let statistics = read_to_string(group.join("memory.stat")).ok()?;
        statistics.lines().find_map(|line| line.strip_prefix("hierarchical_memory_limit ")?.parse().ok())
    };
    let groups = controllers.split(',').any(|name| name == "memory").then_some(groups)?;
    groups.flat_map(|group| [number_in(&group.join("memory.limit_in_bytes")), inherited(&group)]).flatten().min()
}

/// The digits that a file starts with.
fn number_in(file: &Path) -> Option<u64> {
    read_to_string(file).ok()?.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}
