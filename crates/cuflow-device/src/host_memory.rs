//! How much of the host's memory this process has, and may have.

use std::fs;
use std::path::Path;

use crate::host_ring::page_size;

/// The host's memory, or a container's share of it: past that, the process would be killed.
pub fn limit() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    let pages = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) as usize };
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let share = cgroup_limit(Path::new("/sys/fs/cgroup"), &groups).unwrap_or(usize::MAX);
    pages.saturating_mul(page_size()).min(share)
}

/// The bytes that this process has in memory, or 0 if the system does not say.
pub fn resident() -> usize {
    let pages = fs::read_to_string("/proc/self/statm").unwrap_or_default();
    pages.split(' ').nth(1).and_then(|pages| pages.parse().ok()).unwrap_or(0) * page_size()
}

/// The least limit of the listed groups and their parents, in either version of cgroups.
fn cgroup_limit(root: &Path, groups: &str) -> Option<usize> {
    let least = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let file = match controllers {
            "" => "memory.max",
            "memory" => "memory.limit_in_bytes",
            _ => return None,
        };
        let read = |group| fs::read_to_string(root.join(controllers).join(group).join(file)).ok();
        Path::new(group).ancestors().filter_map(|group| read(group)?.trim().parse().ok()).min()
    };
    groups.lines().filter_map(least).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_limit_above_a_group_counts() {
        let root = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("memory.max", "9000\n"),
            ("a/memory.max", "5000\n"),
            ("a/b/memory.max", "max\n"),
            ("memory/memory.limit_in_bytes", "7000\n"),
        ] {
            let path = root.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let limit = |groups| cgroup_limit(root.path(), groups);
        assert_eq!(limit("0::/a/b\n"), Some(5000));
        assert_eq!(limit("0::/\n"), Some(9000));
        assert_eq!(limit("5:cpu:/a\n4:memory:/docker/1f\n"), Some(7000));
        assert_eq!(limit("5:cpu:/a\n"), None);
    }
}
