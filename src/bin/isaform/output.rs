//! Writes a file whole or not at all, and never over an input.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::iter;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use file_id::FileId;

use super::interrupt;
use super::io::{Failure, Outcome};

/// How many symbolic links are followed in a row, as on Linux.
const MAX_LINKS: usize = 40;

/// The files that this run reads, each with the name that messages give it.
static INPUTS: Mutex<BTreeMap<FileId, PathBuf>> = Mutex::new(BTreeMap::new());

/// Only a regular file has one: a terminal or `/dev/null` may well be both input and output.
fn identity(path: &Path) -> Option<FileId> {
    path.is_file().then(|| file_id::get_file_id(path).ok())?
}

/// Keeps any output from being the file at `path`, which messages call `name`.
pub fn protect(path: &Path, name: &Path) {
    if let Some(id) = identity(path) {
        INPUTS.lock().unwrap().insert(id, name.into());
    }
}

/// Fails if `path` is a protected file, by whatever name or link.
pub fn refuse_input(path: &Path) -> Outcome {
    let input = identity(path).and_then(|id| INPUTS.lock().unwrap().get(&id).cloned());
    input.map_or(Ok(()), |input| {
        let (output, input) = (path.display(), input.display());
        Err(Failure::Usage(format!("the output {output} is the input {input}; name another")))
    })
}

/// Gives the file at `path` what `fill` writes. A symbolic link stays, and its target is written.
pub fn write<T>(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<T>) -> io::Result<T> {
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    let links: Vec<_> = iter::successors(Some(path.into()), follow).take(MAX_LINKS + 1).collect();
    // Whoever opened a descriptor has chosen where in its file the output goes.
    match links.iter().find_map(|link| descriptor(link)) {
        Some(1) => return fill(&mut io::stdout().lock()),
        Some(2) => return fill(&mut io::stderr().lock()),
        Some(_) => return fill(&mut File::options().append(true).open(path)?),
        None => {}
    }
    let permissions = match fs::metadata(path) {
        // A device or a pipe, such as /dev/null, must be written to and not replaced.
        Ok(existing) if !existing.is_file() => return fill(&mut File::create(path)?),
        Ok(existing) if existing.permissions().readonly() => {
            return Err(io::Error::other("this file is read-only"));
        }
        // Renaming needs no right to the file, which may be somebody else's.
        Ok(existing) => {
            File::options().write(true).open(path).map(|_| existing.permissions()).map(Some)?
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let target = links.last().map_or(path, PathBuf::as_path);
    let _hold = interrupt::hold();
    let folder = target.parent().unwrap_or(Path::new("."));
    let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    let result = fill(file.as_file_mut())?;
    if let Some(permissions) = permissions {
        file.as_file().set_permissions(permissions)?;
    }
    file.persist(target)?;
    Ok(result)
}

/// The number of the open file that `path` names, as `/dev/fd/3` does.
fn descriptor(path: &Path) -> Option<u32> {
    let number = path.file_name()?.to_str()?.parse().ok()?;
    (path.parent()?.canonicalize().ok()? == fs::canonicalize("/dev/fd").ok()?).then_some(number)
}
