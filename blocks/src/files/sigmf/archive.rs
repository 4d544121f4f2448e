//! SigMF archives, read and written in place.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use cuflow_core::Problem;
use tar::{Archive, EntryType, Header};

use super::read::Document;
use super::{DATA, META, pair_paths};
use crate::files::format::Format;
use crate::files::framing::Framing;
use crate::files::recording::{Recording, unreadable};

const UNPACK_IT: &str = "unpack it with `tar -xf`, and name one `.sigmf-meta` file";
const BLOCK: usize = 512;
/// The longest stem whose file names fit a tar header.
const MAX_STEM: usize = 100 - ".sigmf-meta".len();

/// The most that is read to list an archive: the headers of its members, and their long names.
const MAX_LISTING_BYTES: u64 = 8 << 20;

struct Member {
    path: PathBuf,
    bytes: Range<u64>,
}

pub(in crate::files) fn describe_archive(
    path: &Path,
    file: &File,
    size: u64,
) -> Result<Recording, Problem> {
    let members = members(file).ok_or_else(|| {
        let cause = format!("its members' headers pass {} MiB", MAX_LISTING_BYTES >> 20);
        unreadable(path, cause).help(UNPACK_IT)
    })?;
    let is_metadata = |member: &&Member| {
        // macOS adds a `._` twin of each file that it archives.
        let name = member.path.file_name().unwrap_or_default();
        member.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(META))
            && !name.to_string_lossy().starts_with("._")
    };
    // As in tar, a later member replaces an earlier one of the same name.
    let mut described: Vec<&Member> = members.iter().rev().filter(is_metadata).collect();
    described.dedup_by_key(|member| &member.path);
    let meta = match described[..] {
        [meta] => meta,
        [] => {
            let cause = "it is not a tar archive with a `.sigmf-meta` file, or is cut off";
            return Err(unreadable(path, cause).help("`tar -tvf` lists what it holds"));
        }
        ref several => {
            let cause = format!("it holds {} recordings", several.len());
            return Err(unreadable(path, cause).help(UNPACK_IT));
        }
    };
    let document = Document::read(path, file, meta.bytes.clone())?;
    let [_, usual_path] = pair_paths(&meta.path);
    let data_path = match &document.dataset {
        Some(name) => meta.path.with_file_name(name),
        None => usual_path,
    };
    let data = members.iter().rfind(|member| member.path == data_path);
    let data = data.ok_or_else(|| {
        let cause = format!("it has no `{}`", data_path.display());
        unreadable(path, cause).help(document.missing_data())
    })?;
    if data.bytes.end > size {
        let missing = data.bytes.end - size;
        tracing::warn!("`{}` is cut off: {missing} bytes are missing", path.display());
    }
    Ok(Recording {
        format: Format::SigmfArchive,
        storage: document.storage(path, data.bytes.start..data.bytes.end.min(size)),
        metadata: document.metadata,
        notes: document.notes,
        data_path: path.into(),
    })
}

/// The regular files up to the first damage, so that a cut-off archive gives what it has. `None`
/// if they are too many.
fn members(file: &File) -> Option<Vec<Member>> {
    let mut archive = Archive::new(Rationed(file.take(MAX_LISTING_BYTES)));
    let entries = archive.entries_with_seek().into_iter().flatten();
    let members = entries
        .map_while(Result::ok)
        .filter(|entry| entry.header().entry_type().is_file())
        .filter_map(|entry| {
            let start = entry.raw_file_position();
            Some(Member {
                path: entry.path().ok()?.into(),
                bytes: start..start.checked_add(entry.size())?,
            })
        })
        .collect();
    (archive.into_inner().0.limit() > 0).then_some(members)
}

/// A file of which only so much can be read, however much is sought over.
struct Rationed<'a>(io::Take<&'a File>);

impl Read for Rationed<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.0.read(bytes)
    }
}

impl Seek for Rationed<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.get_mut().seek(to)
    }
}

/// All of an archive but its samples. The metadata comes first, so a killed run still has it.
pub(in crate::files) struct ArchiveFraming {
    /// Ends with `data_header`.
    bytes: Vec<u8>,
    meta_header: Header,
    data_header: Header,
}

impl ArchiveFraming {
    pub fn new(path: &Path, json: &str) -> io::Result<Self> {
        let stem = path.file_stem().and_then(|stem| stem.to_str());
        let fits = |stem: &&str| stem.len() <= MAX_STEM && !stem.starts_with('.');
        let stem = stem.filter(fits).unwrap_or("recording");
        let folder = header(&format!("{stem}/"), EntryType::Directory, 0)?;
        let member = |kind, size| header(&format!("{stem}/{stem}.{kind}"), EntryType::file(), size);
        let meta = member(META, json.len())?;
        let mut bytes = [folder.as_bytes(), meta.as_bytes(), json.as_bytes()].concat();
        bytes.resize(bytes.len().next_multiple_of(BLOCK) + BLOCK, 0);
        Ok(Self { bytes, meta_header: meta, data_header: member(DATA, 0)? })
    }
}

impl Framing for ArchiveFraming {
    fn header(&mut self, data_bytes: Option<u64>) -> &[u8] {
        self.data_header.set_size(data_bytes.unwrap_or(0));
        self.data_header.set_cksum();
        let at = self.bytes.len() - BLOCK;
        self.bytes[at..].copy_from_slice(self.data_header.as_bytes());
        &self.bytes
    }

    /// Fills the last block, and adds the two empty ones that end an archive.
    fn padding(&self, data_bytes: u64) -> usize {
        (data_bytes.next_multiple_of(BLOCK as u64) - data_bytes) as usize + 2 * BLOCK
    }

    /// The new metadata goes after the samples. The old then becomes a pax comment, which readers
    /// pass over, so that no sample has to move.
    fn restate(&mut self, file: &File, data_bytes: u64, json: &str) -> io::Result<()> {
        let old_size = self.meta_header.size()? as usize;
        if self.bytes[2 * BLOCK..][..old_size] == *json.as_bytes() {
            return Ok(());
        }
        let mut meta = self.meta_header.clone();
        meta.set_size(json.len() as u64);
        meta.set_cksum();
        let mut body = json.as_bytes().to_vec();
        body.resize(body.len() + self.padding(json.len() as u64), 0);
        // Its header goes last, since until then the archive ends before it.
        let end = self.bytes.len() as u64 + data_bytes.next_multiple_of(BLOCK as u64);
        file.write_all_at(&body, end + BLOCK as u64)?;
        file.write_all_at(meta.as_bytes(), end)?;

        let comment = header("pax_global_header", EntryType::XGlobalHeader, old_size)?;
        let record = format!("{:1$}\n", format!("{old_size} comment="), old_size - 1);
        file.write_all_at(&[comment.as_bytes(), record.as_bytes()].concat(), BLOCK as u64)
    }
}

fn header(name: &str, kind: EntryType, size: usize) -> io::Result<Header> {
    let now = SystemTime::now().duration_since(UNIX_EPOCH);
    let mut header = Header::new_ustar();
    header.set_entry_type(kind);
    header.set_path(name)?;
    header.set_size(size as u64);
    header.set_mode(if kind.is_dir() { 0o755 } else { 0o644 });
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(now.unwrap_or_default().as_secs());
    header.set_cksum();
    Ok(header)
}
