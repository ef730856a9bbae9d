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
            // SAFETY: it only reads a value.
            let physical = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) } as usize * page_bytes();
            let groups = read_to_string("/proc/self/cgroup").unwrap_or_default();
            let own = groups.lines().find_map(|line| line.strip_prefix("0::/")).unwrap_or("");
            let limits =
                Path::new(own).ancestors().map(|group| Path::new("/sys/fs/cgroup").join(group).join("memory.max"));
            limits.filter_map(|file| number_in(&file)).fold(physical, |least, limit| least.min(limit as usize))
        });
        *BYTES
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

/// The digits that a file starts with.
fn number_in(file: &Path) -> Option<u64> {
    read_to_string(file).ok()?.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}
