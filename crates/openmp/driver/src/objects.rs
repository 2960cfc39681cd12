//! Reads the objects that a link takes, archive members included, for their device code.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use object::read::archive::ArchiveFile;
use object::{Object, ObjectKind, ObjectSection, ObjectSymbol, ReadCache, ReadRef};
use warpline_abi::{cpu, device_code, image};
use warpline_omp_lower::gpu::Overrides;

use crate::link_inputs::{self, Input};
use crate::session::Session;

/// What the driver must know of one object file.
#[derive(Default)]
pub struct LinkedObject {
    /// `file.o`, or `library.a(member.o)`.
    pub name: String,
    device_section: Vec<u8>,
    /// It is the output of `-r`, whose device code has become kernels.
    is_finished: bool,
    cpu_section: Vec<u8>,
    defined: Vec<Vec<u8>>,
    /// Those of `defined` that give way to a strong definition.
    weak: HashSet<Vec<u8>>,
    undefined: Vec<Vec<u8>>,
}

impl LinkedObject {
    /// Gives nothing for any other kind of file, such as a shared library or a linker script.
    fn read<'data>(name: String, data: impl ReadRef<'data>) -> Option<Self> {
        let file =
            object::File::parse(data).ok().filter(|it| it.kind() == ObjectKind::Relocatable)?;
        let mut linked = LinkedObject { name, ..LinkedObject::default() };
        linked.is_finished = file.section_by_name(image::SECTION).is_some();
        for symbol in file.symbols().filter(|symbol| symbol.is_global()) {
            let list =
                if symbol.is_undefined() { &mut linked.undefined } else { &mut linked.defined };
            let name = symbol.name_bytes().ok()?;
            list.push(name.to_vec());
            if !symbol.is_undefined() && (symbol.is_weak() || symbol.is_common()) {
                linked.weak.insert(name.to_vec());
            }
        }
        for section in file.sections() {
            match section.name() {
                Ok(device_code::SECTION) => linked.device_section.extend(section.data().ok()?),
                Ok(cpu::NOTES_SECTION) => linked.cpu_section.extend(section.data().ok()?),
                _ => {}
            }
        }
        Some(linked)
    }

    fn open(name: String, path: &Path) -> Result<Option<Self>> {
        Ok(Self::read(name, &ReadCache::new(File::open(path).with_context(|| unreadable(path))?)))
    }

    /// One for each translation unit that Warpline compiled into it.
    pub fn bitcodes(&self) -> Result<Vec<&[u8]>> {
        device_code::bitcodes(&self.device_section)
            .map_err(|reason| anyhow!("cannot link {}: {reason}; compile it again", self.name))
    }

    /// How its target regions run on the CPU: each one's `file:line`, with a line about it.
    pub fn cpu_notes(&self) -> Vec<(String, String)> {
        let text = String::from_utf8_lossy(&self.cpu_section);
        let texts: Vec<_> = text.split_terminator('\0').collect();
        let lines = |pair: &[&str]| -> Vec<_> {
            pair[1].lines().map(|line| (pair[0].to_owned(), line.to_owned())).collect()
        };
        texts.chunks_exact(2).flat_map(lines).collect()
    }

    pub fn has_device_code(&self) -> bool {
        !self.device_section.is_empty()
    }

    pub fn defines(&self, symbol: &str) -> bool {
        self.defined.iter().any(|name| name == symbol.as_bytes())
    }

    pub fn needs_flangs_runtime(&self) -> bool {
        self.undefined.iter().any(|name| name.starts_with(b"_Fortran") || name.starts_with(b"CFI_"))
    }

    pub fn needs(&self, symbol: &str) -> bool {
        self.undefined.iter().any(|name| name == symbol.as_bytes())
    }
}

pub fn overrides(session: &Session, linked: &[LinkedObject]) -> Overrides {
    // The device has a C library of its own, which a wrapper of the host's does not concern.
    let is_own = |name: &String| {
        let with_device_code = linked.iter().filter(|it| it.has_device_code());
        with_device_code.flat_map(|it| &it.defined).any(|it| it == name.as_bytes())
    };
    let wrapped = wrapped_symbols(session).into_iter().filter(is_own).collect();
    Overrides { foreign: foreign_definitions(linked), wrapped }
}

/// The content of [`warpline_abi::offload::FOREIGN_SECTION`].
pub fn foreign_names(linked: &[LinkedObject]) -> Vec<u8> {
    let own = || linked.iter().filter(|it| it.has_device_code() || it.is_finished);
    let defined: HashSet<_> = own().flat_map(|it| &it.defined).collect();
    let used: BTreeSet<_> =
        own().flat_map(|it| &it.undefined).filter(|it| !defined.contains(it)).collect();
    used.into_iter().flat_map(|name| name.iter().copied().chain([0])).collect()
}

fn wrapped_symbols(session: &Session) -> BTreeSet<String> {
    let flags = session.link_flags().filter_map(|it| it.to_str()).filter(|it| *it != "-Xlinker");
    let words: Vec<_> = flags.flat_map(|it| it.split([',', '='])).collect();
    let named = words.windows(2).filter(|pair| matches!(pair[0], "--wrap" | "-wrap"));
    named.map(|pair| pair[1].to_owned()).collect()
}

/// The linker takes the strong definition of a symbol, and failing that the first weak one.
fn foreign_definitions(linked: &[LinkedObject]) -> HashMap<String, String> {
    let weak = linked.iter().filter(|it| it.has_device_code()).flat_map(|it| &it.weak);
    let mut winners: HashMap<_, Option<&LinkedObject>> = weak.map(|name| (name, None)).collect();
    for object in linked {
        for name in &object.defined {
            if let Some(winner) = winners.get_mut(name)
                && winner.is_none_or(|earlier| {
                    earlier.weak.contains(name) && !object.weak.contains(name)
                })
            {
                *winner = Some(object);
            }
        }
    }
    let foreign = |(name, winner): (&Vec<u8>, Option<&LinkedObject>)| {
        let winner = winner.filter(|it| !it.has_device_code())?;
        Some((String::from_utf8_lossy(name).into_owned(), winner.name.clone()))
    };
    winners.into_iter().filter_map(foreign).collect()
}

fn unreadable(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

/// The objects that the linker will take for `arguments`, which are those of the compiler, in its order.
pub fn linked_objects(session: &Session, arguments: &[OsString]) -> Result<Vec<LinkedObject>> {
    if let Some(objects) = only_objects(arguments) {
        return Ok(objects);
    }
    let (mut objects, mut archives) = (Vec::new(), HashMap::new());
    for input in link_inputs::ask_lld(session, arguments)? {
        let Input { path, member, symbol } = &input;
        let Some(member) = member else {
            objects.extend(LinkedObject::open(path.display().to_string(), path)?);
            continue;
        };
        if !archives.contains_key(path) {
            archives.insert(path.clone(), Archive::read(path)?);
        }
        let archive = archives.get_mut(path).expect("it has just been read");
        objects.extend(archive.take(path, member, symbol.as_deref())?);
    }
    Ok(objects)
}

/// Spares the commonest link a run of the linker: it names objects, and only the system's own libraries.
fn only_objects(arguments: &[OsString]) -> Option<Vec<LinkedObject>> {
    const ADD_NO_OBJECT: &[&str] =
        &["-lm", "-lstdc++", "-lpthread", "-pthread", "-ldl", "-Wl,--as-needed", "-shared", "-r"];
    let files = arguments.iter().filter(|it| !ADD_NO_OBJECT.iter().any(|flag| it == flag));
    files.map(|path| LinkedObject::open(path.display().to_string(), path.as_ref()).ok()?).collect()
}

struct Archive {
    bytes: Vec<u8>,
    /// The members that have not been taken, by name. Each has its range, unless the archive is thin.
    members: HashMap<Vec<u8>, Vec<Option<(u64, u64)>>>,
}

impl Archive {
    fn read(path: &Path) -> Result<Self> {
        let bytes = fs::read(path).with_context(|| unreadable(path))?;
        let damaged = || format!("{} is a damaged archive", path.display());
        let mut members = HashMap::<_, Vec<_>>::new();
        for member in ArchiveFile::parse(&*bytes).with_context(damaged)?.members() {
            let member = member.with_context(damaged)?;
            let range = (!member.is_thin()).then(|| member.file_range());
            members.entry(member.name().to_vec()).or_default().push(range);
        }
        Ok(Archive { bytes, members })
    }

    /// Several members can have one name. This is the first that defines the `symbol` that was wanted.
    fn take(
        &mut self,
        path: &Path,
        member: &OsStr,
        symbol: Option<&[u8]>,
    ) -> Result<Option<LinkedObject>> {
        let name = format!("{}({})", path.display(), member.display());
        let namesakes = self.members.entry(member.as_bytes().to_vec()).or_default();
        for index in 0..namesakes.len() {
            let object = match namesakes[index] {
                Some((start, size)) => (self.bytes.read_bytes_at(start, size).ok())
                    .and_then(|bytes| LinkedObject::read(name.clone(), bytes)),
                None => LinkedObject::open(name.clone(), &path.with_file_name("").join(member))?,
            };
            let defines = |symbol| object.iter().flat_map(|it| &it.defined).any(|it| it == symbol);
            if namesakes.len() == 1 || symbol.is_none_or(defines) {
                namesakes.remove(index);
                return Ok(object);
            }
        }
        Ok(None)
    }
}
