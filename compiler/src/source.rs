//! Where folders of definitions are found.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

/// The most bytes in a file.
const MAX_FILE_SIZE: u64 = 1 << 20;

/// A folder of TOML files, or a folder of such folders.
#[derive(Debug, Clone)]
pub enum Source {
    /// Messages give paths from `root` on.
    Disk {
        /// What `root` is relative to.
        base: PathBuf,
        /// The folder.
        root: PathBuf,
    },
    /// Files that the program holds.
    Memory {
        /// The folder.
        root: PathBuf,
        /// The path and the text of each.
        files: Vec<(&'static str, &'static str)>,
    },
}

/// The TOML files and the folders in a folder, sorted by name.
pub(crate) struct Listing {
    pub files: Vec<PathBuf>,
    pub folders: Vec<PathBuf>,
}

impl Source {
    pub(crate) fn root(&self) -> &Path {
        let (Self::Disk { root, .. } | Self::Memory { root, .. }) = self;
        root
    }

    /// Where `path` is on disk, if it is.
    pub(crate) fn on_disk(&self, path: &Path) -> Option<PathBuf> {
        let Self::Disk { base, .. } = self else { return None };
        Some(Path::new(".").join(base).join(path))
    }

    /// Every TOML file in its folders: the path that messages give, and the path on disk.
    pub fn files_on_disk(&self) -> io::Result<Vec<(PathBuf, PathBuf)>> {
        let mut files = Vec::new();
        for folder in self.list(self.root())?.folders {
            let paths = self.list(&folder)?.files.into_iter();
            files.extend(paths.filter_map(|path| Some((path.clone(), self.on_disk(&path)?))));
        }
        Ok(files)
    }

    pub(crate) fn list(&self, folder: &Path) -> io::Result<Listing> {
        let mut entries = BTreeSet::new();
        if let Self::Memory { files, .. } = self {
            let paths =
                files.iter().filter_map(|(path, _)| Path::new(path).strip_prefix(folder).ok());
            entries.extend(paths.filter_map(|path| {
                Some((path.iter().next()?.to_owned(), path.iter().count() > 1))
            }));
        }
        for entry in self.on_disk(folder).map(fs::read_dir).transpose()?.into_iter().flatten() {
            let entry = entry?;
            entries.insert((entry.file_name(), entry.path().is_dir()));
        }
        // Editors and archivers leave hidden files such as `._scalar.toml` beside the real ones.
        entries.retain(|(name, _)| !name.as_encoded_bytes().starts_with(b"."));
        let paths = |are_folders| {
            entries.iter().filter(move |it| it.1 == are_folders).map(|it| folder.join(&it.0))
        };
        let is_toml =
            |path: &PathBuf| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml"));
        Ok(Listing {
            files: paths(false).filter(is_toml).collect(),
            folders: paths(true).collect(),
        })
    }

    /// The name of `folder`, even if its path is `.`.
    pub(crate) fn name_of(&self, folder: &Path) -> String {
        let real = || Some(self.on_disk(folder)?.canonicalize().ok()?.file_name()?.to_owned());
        let name = folder.file_name().map(ToOwned::to_owned).or_else(real);
        name.unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The folder that holds `folder`.
    pub(crate) fn parent_of(folder: &Path) -> PathBuf {
        folder.file_name().and(folder.parent()).map_or_else(|| folder.join(".."), Path::to_owned)
    }

    /// The text is kept, as parsed TOML refers to it.
    pub(crate) fn read(&self, path: &Path) -> io::Result<&'static str> {
        let text = match (self, self.on_disk(path)) {
            (Self::Memory { files, .. }, _) => {
                files.iter().find(|it| path == Path::new(it.0)).ok_or(io::ErrorKind::NotFound)?.1
            }
            // To open a pipe could take for ever.
            (_, Some(path)) if fs::metadata(&path)?.is_file() => {
                let mut bytes = Vec::new();
                fs::File::open(path)?.take(MAX_FILE_SIZE + 1).read_to_end(&mut bytes)?;
                check_size(bytes.len())?;
                String::from_utf8(bytes).map_err(not_utf8)?.leak()
            }
            _ => return Err(io::Error::other("this is not a regular file")),
        };
        check_size(text.len()).map(|()| text)
    }
}

fn check_size(bytes: usize) -> io::Result<()> {
    match bytes as u64 {
        ..=MAX_FILE_SIZE => Ok(()),
        _ => Err(io::Error::other(format!("a file has at most {MAX_FILE_SIZE} bytes"))),
    }
}

fn not_utf8(error: std::string::FromUtf8Error) -> io::Error {
    let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
    let line = valid.split(|&byte| byte == b'\n').count();
    io::Error::other(format!("line {line} is not UTF-8, which TOML must be; save the file as that"))
}
