//! Reads a large file into huge pages, since faulting in small ones takes longer than the reading.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use memmap2::MmapMut;

/// A smaller file would fill hardly one huge page.
const LEAST_SIZE: u64 = 3 << 20;

/// The contents of `path`. If it is small, or anything is amiss, it must be read in the usual way.
///
/// The file is copied and not mapped, so nothing that happens to it later can harm this process.
pub fn read(path: &Path) -> Option<MmapMut> {
    let size = path.metadata().ok().filter(|it| it.is_file() && it.len() >= LEAST_SIZE)?.len();
    let mut memory = MmapMut::map_anon(size.try_into().ok()?).ok()?;
    #[cfg(target_os = "linux")]
    memory.advise(memmap2::Advice::HugePage).ok()?;
    let mut file = File::open(path).ok()?;
    file.read_exact(&mut memory).ok()?;
    let has_grown = file.read(&mut [0]).ok()? != 0;
    (!has_grown).then_some(memory)
}
